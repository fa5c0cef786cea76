#include "stream/hadoop.h"

#include <inttypes.h>
#include <strings.h>

#include "setup.h"
#include "stream/scripts.h"
#include "stream/shell.h"
#include "stream/shipping.h"

#define LEAST_DEFAULT_SPLIT (4 << 20)

static const struct {
    const char *name;
    const char *placeholder;
    const char *help;
} OPTIONS[] = {
    {"-input", "PATH...", "Hadoop's arguments follow. An input"},
    {"-output", "DIR", "A folder for part-00000, ... and _SUCCESS"},
    {"-mapper", "COMMAND", "As --map, but run without a shell"},
    {"-combiner", "COMMAND", "Likewise for --combine"},
    {"-reducer", "COMMAND", "Likewise for --reduce; also NONE or aggregate"},
    {"-numReduceTasks", "N", "Number of reducers (default: 1); 0: map only"},
    {"-partitioner", "CLASS", "KeyFieldBasedPartitioner or HashPartitioner"},
    {"-inputformat", "CLASS", "TextInputFormat or KeyValueTextInputFormat"},
    {"-outputformat", "CLASS", "TextOutputFormat"},
    {"-cmdenv", "NAME=VALUE", "A variable for the commands"},
    {"-files", "PATH[#NAME],..", "Put these in each command's working folder"},
    {"-archives", "PATH[#NAME],..", "Unpack these there"},
    {"-file", "PATH...", "An older -files"},
    {"-cacheFile", "PATH#NAME...", "An older -files"},
    {"-cacheArchive", "PATH#NAME...", "An older -archives"},
    {"-jobconf", "NAME=VALUE", "An older -D"},
    {"-libjars", "LIST", "Has no effect"},
    {"-lazyOutput", NULL, "Has no effect"},
    {"-verbose", NULL, "Has no effect"},
};

void hadoop_declare_options(mr_job *job)
{
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        mr_job_add_option(job, OPTIONS[i].name, 0, OPTIONS[i].placeholder, OPTIONS[i].help);
    }
    mr_job_add_option(job, "property", 'D', "NAME=VALUE", "A Hadoop job property");
}

const char *hadoop_option_given(const mr_job *job)
{
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        if (job_has_option(job, OPTIONS[i].name)) {
            return OPTIONS[i].name;
        }
    }
    return job_has_option(job, "property") ? "-D" : NULL;
}

bool hadoop_is_class(const char *given, const char *name)
{
    bool is_hadoops = word_matches("org.apache.hadoop.*", given);
    return strcmp(is_hadoops ? strrchr(given, '.') + 1 : given, name) == 0;
}

const char *hadoop_local_path(mr_job *job, const char *uri)
{
    if (word_matches("file:/*", uri)) {
        return uri + strlen(word_matches("file:///*", uri) ? "file://" : "file:");
    }
    if (word_matches("+([[:alnum:]])://*", uri)) {
        mr_job_refuse(job, "%s is not a local path; copy it to a file system that the ranks share",
                      uri);
    }
    return uri;
}

/* Commas part the paths, but not within a glob's braces. */
static void add_inputs(mr_job *job, const char *list)
{
    stream_strings uris = {0};
    for (const char *at = list; *at != '\0'; at += *at == ',') {
        const char *start = at;
        for (int depth = 0; *at != '\0' && (*at != ',' || depth > 0); at++) {
            depth += (*at == '{') - (*at == '}');
        }
        const char *uri = stream_keep(job, &uris, "%.*s", (int)(at - start), start);
        mr_job_add_input(job, hadoop_local_path(job, uri));
    }
    stream_strings_free(&uris);
}

/* The front process must know the inputs and the output too, and it runs no setup. */
void hadoop_read_paths(mr_job *job, const mr_command_line *typed)
{
    (void)typed;
    const char *list = NULL;
    for (size_t i = 0; (list = mr_job_option_at(job, "-input", i)) != NULL; i++) {
        add_inputs(job, list);
    }
    const char *folder = mr_job_option(job, "-output");
    if (folder != NULL && (job_has_option(job, "output") || job_has_option(job, "format"))) {
        mr_job_refuse(job, "-output does not go with -o or --format");
    } else if (folder != NULL) {
        mr_job_set_option(job, "output", hadoop_local_path(job, folder));
        mr_job_set_option(job, "format", "hadoop");
    }
}

static void read_splitting(const hadoop_properties *properties)
{
    mr_job *job = properties->job;
    stream_plan *plan = properties->plan;
    int64_t maps = property_number(properties, PROPERTY_MAPS, 0, 0);
    int64_t least = property_number(properties, PROPERTY_LEAST_SPLIT, 0, 0);
    if (maps > 0) {
        mr_job_keep_files_whole(job, NULL);
    }
    if (least > LEAST_DEFAULT_SPLIT && !job_has_option(job, "split-size")) {
        mr_job_set_option(job, "split-size", stream_keep(job, &plan->kept, "%" PRId64, least));
    }
    mr_job_set_split_count(job, (uint64_t)maps);

    const char *delimiter = properties->values[PROPERTY_RECORD_DELIMITER];
    const char *escaped = "";
    for (const char *at = delimiter; at != NULL && *at != '\0'; at++) {
        escaped = stream_keep(job, &plan->kept, "%s\\x%02x", escaped, (unsigned char)*at);
    }
    if (delimiter != NULL) {
        mr_job_set_option(job, "delimiter", escaped);
    }
}

static void read_input(const hadoop_properties *properties)
{
    mr_job *job = properties->job;
    stream_plan *plan = properties->plan;
    mr_job_set_option(job, "exclude", "_*");
    mr_job_set_option(job, "exclude", ".[!.]*");
    read_splitting(properties);

    const char *format = mr_job_option(job, "-inputformat");
    bool has_keys = format != NULL && hadoop_is_class(format, "KeyValueTextInputFormat");
    plan->ignores_input_key = property_is_true(properties, PROPERTY_IGNORE_KEY, !has_keys);
    plan->map_input_separator = property_separator(properties, PROPERTY_MAP_INPUT_SEPARATOR);
    if (has_keys) {
        mr_bytes separator = property_separator(properties, PROPERTY_INPUT_SEPARATOR);
        plan->input = (line_format){mr_bytes_of(separator.data, 1), 1, false};
    } else if (format != NULL && !hadoop_is_class(format, "TextInputFormat")) {
        mr_job_refuse(job, "-inputformat %s is not supported; %s", format,
                      hadoop_is_class(format, "NLineInputFormat")
                          ? "-D mapreduce.job.maps=N shares the lines among N mappers"
                          : "TextInputFormat and KeyValueTextInputFormat are");
    } else if (!plan->ignores_input_key) {
        mr_job_refuse(job, "%s=false is not supported: lines have no offsets as keys",
                      property_name(PROPERTY_IGNORE_KEY));
    }
}

static void read_output(const hadoop_properties *properties)
{
    mr_job *job = properties->job;
    stream_plan *plan = properties->plan;
    plan->result_separator = property_separator(properties, PROPERTY_RESULT_SEPARATOR);
    const char *format = mr_job_option(job, "-outputformat");
    if (format != NULL && !hadoop_is_class(format, "TextOutputFormat")) {
        mr_job_refuse(job, "-outputformat %s is not supported; TextOutputFormat is", format);
    }
    if (!job_has_option(job, "-output")) {
        return;
    }
    const char *codec = properties->values[PROPERTY_CODEC];
    codec = codec != NULL ? codec : "DefaultCodec";
    format = !property_is_true(properties, PROPERTY_COMPRESS, false) ? "hadoop"
             : hadoop_is_class(codec, "GzipCodec")                   ? "hadoop.gz"
             : hadoop_is_class(codec, "ZStandardCodec")              ? "hadoop.zst"
                                                                     : NULL;
    if (format == NULL) {
        mr_job_refuse(job, "the output cannot be compressed with %s; set %s to GzipCodec or %s",
                      codec, property_name(PROPERTY_CODEC), "ZStandardCodec");
        return;
    }
    const char *folder = mr_job_option(job, "output");
    mr_job_set_option(job, "format", format);
    property_export(properties, PROPERTY_OUTPUT_FOLDER, stream_absolute(job, plan, folder));
}

/* Hadoop's rule: spaces and quotes end a word, and nothing else is special. */
static void split_words(mr_job *job, stream_step *step, const char *text)
{
    for (const char *at = text; *at != '\0'; at += *at == ' ') {
        bool is_quoted = *at == '\'' || *at == '"';
        const char *end = is_quoted ? strchrnul(at + 1, *at) : at + strcspn(at, " '\"");
        at += is_quoted;
        if (end > at) {
            stream_keep(job, &step->words, "%.*s", (int)(end - at), at);
        }
        at = end + (is_quoted && *end != '\0');
    }
}

static void read_step(mr_job *job, stream_plan *plan, stream_step *step, const char *option,
                      const char *text)
{
    step->text = text;
    split_words(job, step, text);
    if (step->words.count == 0) {
        mr_job_refuse(job, "%s needs a command", option);
        return;
    }
    if (word_matches("@(org|com|net|edu).+([[:alnum:]_.]).[[:upper:]]+([[:alnum:]_$])", text)) {
        mr_job_refuse(job, "%s %s: Java classes cannot be run; give a command", option, text);
    }
    for (size_t i = 0; i < step->words.count; i++) {
        if (word_matches("@([|<>;]|&&|[|][|])", step->words.items[i])) {
            stream_keep(job, &plan->warnings,
                        "as in Hadoop, %s has no shell, so `%s` is an argument of %s; write"
                        " sh -c '...' for a shell",
                        option, step->words.items[i], step->words.items[0]);
        }
    }
    shipping_find_program(job, plan, step);
    stream_scripts_declare(job, text);
}

static line_format read_format(const hadoop_properties *properties, hadoop_property separator,
                               hadoop_property key_fields)
{
    return (line_format){property_separator(properties, separator),
                         (size_t)property_number(properties, key_fields, 1, 1), true};
}

static void read_mapper(const hadoop_properties *properties)
{
    mr_job *job = properties->job;
    stream_plan *plan = properties->plan;
    const char *text = mr_job_option(job, "-mapper");
    plan->map.output =
        read_format(properties, PROPERTY_MAP_OUTPUT_SEPARATOR, PROPERTY_MAP_KEY_FIELDS);
    if (text == NULL || hadoop_is_class(text, "IdentityMapper")) {
        if (plan->input.key_fields == 0) {
            mr_job_refuse(job, "IdentityMapper, the default -mapper, makes each line's offset its"
                               " key, which is not supported; give -mapper cat");
        }
        text = "cat";
        plan->map.output = plan->input;
        plan->input.key_fields = 0;
    }
    read_step(job, plan, &plan->map, "-mapper", text);
}

static void read_reducer(const hadoop_properties *properties)
{
    mr_job *job = properties->job;
    stream_plan *plan = properties->plan;
    const char *text = mr_job_option(job, "-reducer");
    int64_t count = property_number(properties, PROPERTY_REDUCES, 0, 1);
    count = mr_job_int_option(job, "-numReduceTasks", 0, INT32_MAX, count);
    count = mr_job_int_option(job, "reducers", 1, INT32_MAX, count);
    plan->is_map_only = count == 0 || (text != NULL && strcmp(text, "NONE") == 0);
    const char *shown = stream_keep(job, &plan->kept, "%" PRId64, plan->is_map_only ? 0 : count);
    property_export(properties, PROPERTY_REDUCES, shown);
    if (plan->is_map_only) {
        return;
    }
    mr_job_set_option(job, "reducers", shown);
    plan->reducers = (uint32_t)count;
    if (text != NULL && strcasecmp(text, "aggregate") == 0) {
        plan->builtin = BUILTIN_AGGREGATE;
        return;
    }
    plan->reduce_input_separator = property_separator(properties, PROPERTY_REDUCE_INPUT_SEPARATOR);
    plan->reduce.output =
        read_format(properties, PROPERTY_REDUCE_OUTPUT_SEPARATOR, PROPERTY_REDUCE_KEY_FIELDS);
    if (text != NULL && !hadoop_is_class(text, "IdentityReducer")) {
        read_step(job, plan, &plan->reduce, "-reducer", text);
    }
    /* Hadoop reads a combiner's lines as a reducer's. Where that would only cut a key short, which
     * leaves its partition unsorted there, they are read as a mapper's. */
    bool cuts_key = properties->values[PROPERTY_REDUCE_KEY_FIELDS] == NULL &&
                    mr_equal(plan->map.output.separator, plan->reduce.output.separator);
    plan->combine.output = cuts_key ? plan->map.output : plan->reduce.output;
    if ((text = mr_job_option(job, "-combiner")) != NULL) {
        read_step(job, plan, &plan->combine, "-combiner", text);
    }
}

static void read_failure_handling(const hadoop_properties *properties)
{
    mr_job *job = properties->job;
    stream_plan *plan = properties->plan;
    plan->ignores_status = !property_is_true(properties, PROPERTY_EXIT_IS_FAILURE, true);
    if (!property_is_true(properties, PROPERTY_MAP_SPECULATIVE, true) ||
        !property_is_true(properties, PROPERTY_REDUCE_SPECULATIVE, true)) {
        mr_job_set_option(job, "no-backup-tasks", NULL);
    }
    int64_t of_map = property_number(properties, PROPERTY_MAP_ATTEMPTS, 1, 0);
    int64_t of_reduce = property_number(properties, PROPERTY_REDUCE_ATTEMPTS, 1, 0);
    int64_t attempts = of_map > of_reduce ? of_map : of_reduce;
    if (attempts > 0 && !job_has_option(job, "max-attempts")) {
        mr_job_set_option(job, "max-attempts", stream_keep(job, &plan->kept, "%" PRId64, attempts));
    }
}

void hadoop_read_options(mr_job *job, stream_plan *plan)
{
    plan->is_hadoop = true;
    hadoop_properties properties = properties_read(job, plan);
    read_failure_handling(&properties);
    if (properties.values[PROPERTY_REPORTER_PREFIX] != NULL) {
        plan->reporter = properties.values[PROPERTY_REPORTER_PREFIX];
    }
    shipping_read_options(job, plan);
    read_input(&properties);
    read_output(&properties);
    read_mapper(&properties);
    read_reducer(&properties);
    if (!plan->is_map_only) {
        hadoop_read_key_fields(&properties);
    }
    const char *variable = NULL;
    for (size_t i = 0; (variable = mr_job_option_at(job, "-cmdenv", i)) != NULL; i++) {
        if (!word_matches("[!=]*=*", variable)) {
            mr_job_refuse(job, "-cmdenv %s: a variable is given as NAME=VALUE", variable);
        }
        stream_keep(job, &plan->variables, "%s", variable);
    }
}
