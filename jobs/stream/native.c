#include "stream/native.h"

#include "setup.h"
#include "stream/pipelines.h"
#include "stream/scripts.h"

static const struct {
    const char *name;
    const char *placeholder;
    const char *help;
} OPTIONS[] = {
    {"map", "COMMAND", "Reads a split's lines, prints KEY<tab>VALUE lines"},
    {"combine", "COMMAND", "Shrinks sorted batches of map's output"},
    {"reduce", "COMMAND", "Reads sorted lines; or sum, min, max, count, NONE"},
    {"key-fields", "N", "The key is a line's first N fields (default: 1)"},
    {"partition-fields", "N", "Only the first N fields choose the reducer"},
    {"sort-key", "KEY", "The order of a reducer's lines, as sort -k: 2,2nr"},
    {"whole-files", NULL, "Give each mapper a file's path, as $1 and as its input"},
};

void native_declare_options(mr_job *job)
{
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        mr_job_add_option(job, OPTIONS[i].name, 0, OPTIONS[i].placeholder, OPTIONS[i].help);
    }
}

const char *native_option_given(const mr_job *job)
{
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        if (job_has_option(job, OPTIONS[i].name)) {
            return OPTIONS[i].name;
        }
    }
    return NULL;
}

static void read_step(mr_job *job, stream_plan *plan, stream_step *step, const char *typed)
{
    if (typed == NULL) {
        return;
    }
    typed += strspn(typed, " \t\n");
    if (*typed == '\0') {
        mr_job_refuse(job, "--%s needs a command", step->role);
    }
    step->text = stream_keep(job, &plan->kept, "%s%s",
                             stream_scripts_needs_folder(typed) ? "./" : "", typed);
    char *script = stream_pipelines_add_checks(step->text);
    if (script == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    const char *words[] = {"/bin/sh", "-c", script, "sh"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        stream_keep(job, &step->words, "%s", words[i]);
    }
    free(script);
    stream_scripts_declare(job, step->text);
}

/* A program of the same name in the working folder comes first. */
static stream_builtin find_builtin(const char *typed)
{
    static const char *const NAMES[] = {[BUILTIN_SUM] = "sum",
                                        [BUILTIN_MIN] = "min",
                                        [BUILTIN_MAX] = "max",
                                        [BUILTIN_COUNT] = "count",
                                        [BUILTIN_AGGREGATE] = "aggregate"};
    for (stream_builtin which = BUILTIN_SUM; typed != NULL && which <= BUILTIN_AGGREGATE; which++) {
        if (strcmp(typed, NAMES[which]) == 0 && !stream_scripts_needs_folder(typed)) {
            return which;
        }
    }
    return BUILTIN_NONE;
}

static void read_reducer(mr_job *job, stream_plan *plan)
{
    const char *combine = mr_job_option(job, "combine");
    const char *reduce = mr_job_option(job, "reduce");
    /* With no reducer the combiner runs once more, so that the rows do not depend on the splits. */
    if (reduce == NULL && combine != NULL) {
        reduce = combine;
        plan->reduce.role = plan->combine.role;
    }
    plan->is_map_only = reduce != NULL && strcmp(reduce, "NONE") == 0;
    plan->builtin = find_builtin(reduce);
    if (plan->is_map_only) {
        if (combine != NULL) {
            mr_job_refuse(job, "--combine needs sorted keys, and --reduce NONE sorts nothing");
        }
    } else if (combine != NULL && find_builtin(combine) != plan->builtin) {
        mr_job_refuse(job,
                      "--reduce %s does its own combining, and goes with no other --combine"
                      " or --reduce",
                      plan->builtin != BUILTIN_NONE ? reduce : combine);
    } else if (plan->builtin != BUILTIN_NONE) {
        plan->reduce.text = reduce;
    } else {
        read_step(job, plan, &plan->combine, combine);
        read_step(job, plan, &plan->reduce, reduce);
    }
}

static void read_keys(mr_job *job, stream_plan *plan)
{
    size_t partition = (size_t)mr_job_int_option(job, "partition-fields", 1, INT32_MAX, 0);
    size_t fields = (size_t)mr_job_int_option(job, "key-fields", 1, INT32_MAX,
                                              partition > 0 ? (int64_t)partition : 1);
    plan->map.output.key_fields = plan->combine.output.key_fields = fields;
    plan->partition_keys.separator = plan->sort_keys.separator = '\t';
    sort_key whole = {.start = {1, 1, false}};
    if (partition > fields) {
        mr_job_refuse(job, "--partition-fields %zu is more than the %zu of --key-fields", partition,
                      fields);
    } else if (partition > 0) {
        sort_key key = {.start = whole.start, .end.field = partition};
        stream_key_list_add(job, &plan->partition_keys, key);
    }
    const char *text = NULL;
    for (size_t i = 0; (text = mr_job_option_at(job, "sort-key", i)) != NULL; i++) {
        sort_key key;
        if (!sort_key_parse(job, text + (strncmp(text, "-k", 2) == 0 ? 2 : 0), &whole, &key)) {
            return;
        }
        if (plan->builtin != BUILTIN_NONE && key.start.field > fields) {
            mr_job_refuse(job,
                          "--sort-key %s: --reduce %s can order only by the key; pass its"
                          " result to `millrace sort`",
                          text, plan->reduce.text);
        }
        stream_key_list_add(job, &plan->sort_keys, key);
    }
    if (plan->is_map_only && (partition > 0 || plan->sort_keys.count > 0)) {
        mr_job_refuse(job, "--reduce NONE sorts nothing, so it takes no --%s",
                      partition > 0 ? "partition-fields" : "sort-key");
    }
}

void native_read_options(mr_job *job, stream_plan *plan)
{
    if (!job_has_option(job, "map")) {
        mr_job_refuse(job, "stream needs --map COMMAND");
    }
    plan->whole_files = job_has_option(job, "whole-files");
    read_step(job, plan, &plan->map, mr_job_option(job, "map"));
    read_reducer(job, plan);
    read_keys(job, plan);
}
