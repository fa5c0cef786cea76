/* Finds lines, and keeps them in input order. Map knows a line's number only within its split, so
 * it emits the path and that number as the key, and rewrite makes it PATH:LINE. */
#include "decimal.h"
#include "grep_search.h"
#include "jobs.h"
#include "workspace.h"

typedef struct grepping {
    grep_search *search;
    bool invert;
    workspace key;
} grepping;

/* How far map has come through a block. */
typedef struct progress {
    mr_task *task;
    bool invert;
    mr_bytes rest;
    uint64_t lines; /* of this file and split, before `rest` */
    char *key;      /* the path, then room for a number */
    size_t path_size;
    int64_t emitted;
} progress;

static void grepping_free(void *state)
{
    grepping *grep = state;
    grep_search_free(grep->search);
    free(grep->key.data);
    free(grep);
}

static void pass_line(progress *at, mr_bytes line, bool matches)
{
    at->lines++;
    if (matches != at->invert) {
        memcpy(at->key + at->path_size, &at->lines, sizeof at->lines);
        mr_emit(at->task, mr_bytes_of(at->key, at->path_size + sizeof at->lines), line);
        at->emitted++;
    }
}

static void pass_others(progress *at, mr_bytes lines)
{
    if (!at->invert) {
        at->lines += mr_count_lines(lines);
        return;
    }
    for (mr_bytes line; mr_next_record(at->task, &lines, &line);) {
        pass_line(at, line, false);
    }
}

static void pass_match(void *context, mr_bytes line)
{
    progress *at = context;
    size_t before = (size_t)(line.data - at->rest.data);
    size_t after = before + line.size + 1;
    pass_others(at, mr_bytes_of(at->rest.data, before));
    pass_line(at, line, true);
    at->rest = mr_bytes_of(at->rest.data + after, at->rest.size - after);
}

static void map(mr_task *task, mr_bytes block)
{
    grepping *grep = mr_state(task);
    mr_bytes path = mr_string(mr_path(task));
    char *key = workspace_reserve(task, &grep->key, path.size + sizeof(uint64_t));
    if (key == NULL) {
        return;
    }
    memcpy(key, path.data, path.size);
    uint64_t first = mr_pass_records(task, 0);
    progress at = {task, grep->invert, block, first, key, path.size, 0};
    if (mr_block_shape(task) == MR_LINES) {
        grep_search_lines(task, grep->search, block, pass_match, &at);
        pass_others(&at, at.rest);
    } else {
        pass_line(&at, block, grep_search_record(task, grep->search, block));
    }
    mr_pass_records(task, at.lines - first);
    mr_count(task, "lines", (int64_t)(at.lines - first));
    mr_count(task, "selected_lines", at.emitted);
}

static void name_line(mr_task *task, mr_bytes key, mr_bytes line)
{
    grepping *grep = mr_state(task);
    uint64_t number;
    size_t path_size = key.size - sizeof number;
    char *name = workspace_reserve(task, &grep->key, path_size + 1 + DECIMAL_MOST);
    if (name != NULL) {
        memcpy(&number, key.data + path_size, sizeof number);
        memcpy(name, key.data, path_size);
        name[path_size] = ':';
        char *end = decimal_write(mr_records_before(task) + number, name + path_size + 1);
        mr_emit(task, mr_bytes_of(name, (size_t)(end - name)), line);
    }
}

static void setup(mr_job *job)
{
    const char *typed = mr_job_option(job, "pattern");
    bool fixed = mr_job_option(job, "fixed-strings") != NULL;
    if (!fixed && strchr(typed, '\n') != NULL) {
        mr_job_refuse(job, "bad pattern: it has several lines; join them with |");
        return;
    }
    char *text = fixed ? grep_pattern_quote(typed) : strdup(typed);
    grepping *grep = calloc(1, sizeof *grep);
    if (text == NULL || grep == NULL) {
        mr_job_fail(job, "out of memory");
        free(grep);
    } else {
        grep_pattern pattern = {.text = text,
                                .ignore_case = mr_job_option(job, "ignore-case") != NULL,
                                .whole_words = mr_job_option(job, "word-regexp") != NULL,
                                .bytes = mr_job_option(job, "bytes") != NULL};
        grep->search = grep_search_new(job, &pattern);
        grep->invert = mr_job_option(job, "invert-match") != NULL;
        mr_job_set_state(job, grep, grepping_free);
    }
    free(text);
}

mr_job *grep_job(void)
{
    mr_job *job = mr_job_new("grep");
    mr_job_set_help(job, "Find the lines that match a Perl-style pattern, as grep -HnP does.",
                    "mpirun -np 4 millrace grep 'error [0-9]+' logs -o errors.txt\n"
                    "millrace grep -iwF 'mr. holmes' books");
    mr_job_add_argument(job, "pattern", "A Perl-style regular expression");
    mr_job_add_option(job, "ignore-case", 'i', NULL, "Match upper and lower case alike");
    mr_job_add_option(job, "invert-match", 'v', NULL, "Select the lines that do not match");
    mr_job_add_option(job, "word-regexp", 'w', NULL, "Match whole words only");
    mr_job_add_option(job, "fixed-strings", 'F', NULL, "Take the pattern literally");
    mr_job_add_option(job, "bytes", 0, NULL, "Match bytes, not UTF-8 characters, as LC_ALL=C does");
    mr_job_set_setup(job, setup);
    mr_job_set_block_map(job, map);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    mr_job_set_rewrite(job, name_line);
    return job;
}
