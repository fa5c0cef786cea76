/* Finds lines, and keeps them in input order. Map knows a line's number only within its split, so
 * it emits the path and that number as the key, and rewrite makes it PATH:LINE. For -c, -l and -L
 * it emits counts by path instead. */
#include "buffer.h"
#include "decimal.h"
#include "grep/command_line.h"
#include "grep/search.h"
#include "jobs.h"
#include "setup.h"

typedef enum report {
    LINES,
    COUNTS,
    FILES_WITH_MATCHES,
    FILES_WITHOUT_MATCH
} report;

typedef struct grepping {
    grep_search *search;
    report report;
    bool invert;
    bool hides_paths;
    bool needs_utf8;
    const char *only_file; /* whose count goes without its path, or NULL */
    job_buffer key;
} grepping;

/* How far map has come through a block. */
typedef struct progress {
    mr_task *task;
    bool invert;
    mr_bytes rest;
    uint64_t lines; /* of this file and split, before `rest` */
    char *key;      /* the path, then room for a number; NULL if lines are only counted */
    size_t path_size;
    int64_t selected;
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
    at->selected += matches != at->invert;
    if (matches != at->invert && at->key != NULL) {
        memcpy(at->key + at->path_size, &at->lines, sizeof at->lines);
        mr_emit(at->task, mr_bytes_of(at->key, at->path_size + sizeof at->lines), line);
    }
}

static void pass_others(progress *at, mr_bytes lines)
{
    if (!at->invert || at->key == NULL) {
        size_t count = mr_count_lines(lines);
        at->lines += count;
        at->selected += at->invert ? (int64_t)count : 0;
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

static void begin_file(mr_task *task)
{
    mr_emit_int(task, mr_string(mr_path(task)), 0);
}

static void map(mr_task *task, mr_bytes block)
{
    grepping *grep = mr_state(task);
    mr_bytes path = mr_string(mr_path(task));
    char *key = job_buffer_reserve(task, &grep->key, path.size + sizeof(uint64_t));
    if (key == NULL) {
        return;
    }
    memcpy(key, path.data, path.size);
    if (grep->needs_utf8) {
        mr_check_encoding(task, block);
    }
    uint64_t first = mr_pass_records(task, 0);
    progress at = {task, grep->invert, block, first, grep->report == LINES ? key : NULL, path.size,
                   0};
    if (mr_block_shape(task) == MR_LINES) {
        grep_search_lines(task, grep->search, block, pass_match, &at);
        pass_others(&at, at.rest);
    } else {
        pass_line(&at, block, grep_search_record(task, grep->search, block));
    }
    if (grep->report == LINES) {
        mr_pass_records(task, at.lines - first);
    } else if (at.selected > 0) {
        mr_emit_int(task, path, at.selected);
    }
    mr_count(task, "lines", (int64_t)(at.lines - first));
    mr_count(task, "selected_lines", at.selected);
}

static void name_line(mr_task *task, mr_bytes key, mr_bytes line)
{
    grepping *grep = mr_state(task);
    uint64_t number;
    size_t path_size = key.size - sizeof number;
    char *name = job_buffer_reserve(task, &grep->key, path_size + 1 + DECIMAL_MOST);
    if (name != NULL) {
        memcpy(&number, key.data + path_size, sizeof number);
        memcpy(name, key.data, path_size);
        name[path_size] = ':';
        char *end = decimal_write(mr_records_before(task) + number, name + path_size + 1);
        name += grep->hides_paths ? path_size + 1 : 0;
        mr_emit(task, mr_bytes_of(name, (size_t)(end - name)), line);
    }
}

static void emit_bare_line(mr_task *task, mr_bytes key, mr_bytes line)
{
    (void)key;
    mr_emit(task, line, mr_no_value());
}

static void report_count(mr_task *task, mr_bytes path, int64_t selected)
{
    const grepping *grep = mr_state(task);
    char digits[DECIMAL_MOST];
    mr_bytes count =
        mr_bytes_of(digits, (size_t)(decimal_write((uint64_t)selected, digits) - digits));
    if (grep->hides_paths || (grep->only_file && mr_equal(path, mr_string(grep->only_file)))) {
        mr_emit(task, count, mr_no_value());
    } else if (grep->only_file != NULL) {
        mr_emit(task, path, count); /* a member of it */
    } else {
        mr_emit_int(task, path, selected);
    }
}

static void report_file(mr_task *task, mr_bytes path, mr_values *counts)
{
    const grepping *grep = mr_state(task);
    mr_bytes sum;
    int64_t selected = mr_next_value(counts, &sum) ? mr_as_int(sum) : 0;
    if (grep->report == COUNTS) {
        report_count(task, path, selected);
    } else if ((selected > 0) == (grep->report == FILES_WITH_MATCHES)) {
        mr_emit(task, path, mr_no_value());
    }
}

static void setup_lines(mr_job *job, const grepping *grep)
{
    bool bare = grep->hides_paths && !job_has_option(job, "line-number");
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    mr_job_set_result_types(job, MR_BYTES, bare ? MR_NONE : MR_BYTES);
    mr_job_set_rewrite(job, bare ? emit_bare_line : name_line);
}

/* Files are read in the order of their paths, so that order is the input's. */
static void setup_files(mr_job *job, const grepping *grep)
{
    mr_type count = grep->only_file != NULL ? MR_BYTES : MR_INT64;
    mr_job_set_types(job, MR_BYTES, MR_INT64);
    mr_job_set_result_types(job, MR_BYTES,
                            grep->report == COUNTS && !grep->hides_paths ? count : MR_NONE);
    mr_job_set_file_hook(job, begin_file);
    mr_job_set_aggregate(job, MR_SUM);
    mr_job_set_reduce(job, report_file);
    if (grep->report == COUNTS && (grep->hides_paths || grep->only_file != NULL)) {
        /* Counts without their paths cannot be merged by path. */
        mr_job_set_partitioner(job, first_partition);
        mr_job_keep_part_order(job);
    }
}

/* Returns one pattern to free, which matches where any that was given does, or NULL. */
static char *read_patterns(mr_job *job, grep_pattern pattern)
{
    bool fixed = job_has_option(job, "fixed-strings");
    bool several = mr_job_option_at(job, "regexp", 1) != NULL;
    const char *option = job_has_option(job, "regexp") ? "regexp" : "pattern";
    char *all = NULL;
    for (size_t i = 0; (pattern.text = mr_job_option_at(job, option, i)) != NULL; i++) {
        if (!fixed && strchr(pattern.text, '\n') != NULL) {
            mr_job_refuse(job, "bad pattern: it has several lines; give each with -e");
        } else if (!fixed && several) {
            grep_search_check_alternative(job, &pattern);
        }
        char *text = fixed ? grep_pattern_quote(pattern.text) : strdup(pattern.text);
        char *longer = text != NULL && several ? grep_pattern_add(all, text) : text;
        free(several ? text : NULL);
        free(all);
        if ((all = longer) == NULL) {
            mr_job_fail(job, "out of memory");
            break;
        }
    }
    return all;
}

/* Plain ASCII text is found alike in every encoding that extends ASCII. */
static bool depends_on_encoding(const grep_pattern *pattern)
{
    bool depends = pattern->whole_words;
    for (const char *at = pattern->text; *at != '\0'; at++) {
        if (*at == '\\' && grep_is_punctuation(at[1])) {
            at++;
        } else {
            depends |= (unsigned char)*at >= 0x80 || grep_is_one_of(*at, ".\\") ||
                       (*at == '[' && grep_is_one_of(at[1], "^:"));
        }
    }
    return depends && !pattern->bytes;
}

static void refuse_both(mr_job *job, const char *one, const char *other)
{
    if (job_has_option(job, one) && job_has_option(job, other)) {
        mr_job_refuse(job, "--%s and --%s do not go together", one, other);
    }
}

static void setup(mr_job *job)
{
    grepping *grep = mr_job_state(job);
    grep_pattern pattern = {.ignore_case = job_has_option(job, "ignore-case"),
                            .whole_words = job_has_option(job, "word-regexp"),
                            .bytes = job_has_option(job, "bytes")};
    char *text = read_patterns(job, pattern);
    pattern.text = text;
    grep->search = text != NULL ? grep_search_new(job, &pattern) : NULL;
    grep->needs_utf8 = text != NULL && depends_on_encoding(&pattern);
    free(text);
    grep->invert = job_has_option(job, "invert-match");
    grep->hides_paths = job_has_option(job, "no-filename");
    grep->report = job_has_option(job, "files-with-matches")    ? FILES_WITH_MATCHES
                   : job_has_option(job, "files-without-match") ? FILES_WITHOUT_MATCH
                   : job_has_option(job, "count")               ? COUNTS
                                                                : LINES;
    (grep->report == LINES ? setup_lines : setup_files)(job, grep);
}

static void read_command_line(mr_job *job, const mr_command_line *typed)
{
    grepping *grep = job_new_state(job, sizeof *grep, grepping_free);
    if (grep == NULL) {
        return;
    }
    refuse_both(job, "with-filename", "no-filename");
    refuse_both(job, "files-with-matches", "files-without-match");
    refuse_both(job, "pattern", "regexp");
    if (job_has_option(job, "regexp")) { /* every operand is then an input */
        mr_job_set_option(job, "pattern", mr_job_option(job, "regexp"));
    }
    grep_check_output_option(job, typed);
    grep->only_file = job_has_option(job, "with-filename") ? NULL : grep_only_file(job, typed);
}

mr_job *grep_job(void)
{
    mr_job *job = mr_job_new("grep");
    mr_job_set_help(job, "Find the lines that match a Perl-style pattern, as grep -HnP does.",
                    "millrace grep --ranks 4 'error [0-9]+' logs -o errors.txt\n"
                    "millrace grep -iwF 'mr. holmes' books");
    mr_job_add_argument(job, "pattern", "A Perl-style regular expression");
    mr_job_add_option(job, "regexp", 'e', "PATTERN", "In place of the argument; repeatable");
    mr_job_add_option(job, "ignore-case", 'i', NULL, "Match upper and lower case alike");
    mr_job_add_option(job, "invert-match", 'v', NULL, "Select the lines that do not match");
    mr_job_add_option(job, "word-regexp", 'w', NULL, "Match whole words only");
    mr_job_add_option(job, "fixed-strings", 'F', NULL, "Take the pattern literally");
    mr_job_add_option(job, "bytes", 0, NULL, "Match bytes, not UTF-8 characters, as LC_ALL=C does");
    mr_job_add_option(job, "count", 'c', NULL, "Count the selected lines of each file");
    mr_job_add_option(job, "files-with-matches", 'l', NULL, "List the files with a selected line");
    mr_job_add_option(job, "files-without-match", 'L', NULL, "List the files with none");
    mr_job_add_option(job, "no-filename", 'h', NULL, "Leave out paths and line numbers");
    mr_job_add_option(job, "with-filename", 'H', NULL, "Show the path even for -c of one file");
    mr_job_add_option(job, "line-number", 'n', NULL, "Show line numbers even with -h");
    mr_job_add_option(job, "recursive", 'r', NULL, "Read folders (always so)");
    mr_job_set_command_line_hook(job, read_command_line);
    mr_job_add_column_option(job);
    mr_job_set_setup(job, setup);
    mr_job_set_block_map(job, map);
    return job;
}
