/* Sorts lines or fixed records, stably and in total order. The engine does the sorting, by the
 * bytes of keys, so each kind of order here is a way to make a key. */
#include "buffer.h"
#include "jobs.h"
#include "setup.h"
#include "sort/csv_check.h"
#include "sort/key.h"
#include "table/sort_by.h"
#include "table/table_names.h"

typedef struct sorting {
    size_t record_size; /* 0 for lines */
    size_t key_size;
    int separator;
    bool splits_like_csv;
    mr_row_fn *emit_row; /* makes a row of a sorted pair */
    job_buffer space;
    size_t key_count;
    sort_key keys[];
} sorting;

static const struct {
    const char *name;
    char letter;
    const char *help;
} ORDERINGS[] = {
    {"numeric-sort", SORT_NUMERIC, "Compare decimal numbers of any length"},
    {"general-numeric-sort", SORT_GENERAL_NUMERIC, "Compare floating-point numbers: 9.1e-05"},
    {"human-numeric-sort", SORT_HUMAN_NUMERIC, "Compare sizes: 2K, 1.5G"},
    {"version-sort", SORT_VERSION, "Compare numbers within text: chr2, chr10"},
};

static void sorting_free(void *state)
{
    sorting *sort = state;
    free(sort->space.data);
    free(sort);
}

static void map_lines(mr_task *task, mr_bytes block)
{
    for (mr_bytes line; mr_next_record(task, &block, &line);) {
        mr_emit(task, line, mr_no_value());
    }
}

static void map_line(mr_task *task, sorting *sort, mr_bytes line)
{
    size_t size = 0;
    for (size_t i = 0; i < sort->key_count; i++) {
        mr_bytes found = sort_key_find(&sort->keys[i], sort->separator, line);
        char *key = job_buffer_reserve(task, &sort->space,
                                       size + sort_key_room(&sort->keys[i], found.size));
        if (key == NULL) {
            return;
        }
        bool last = i + 1 == sort->key_count;
        size = (size_t)(sort_key_encode(&sort->keys[i], found, last, key + size) - key);
    }
    mr_emit(task, mr_bytes_of(sort->space.data, size), line);
}

static void map_fields(mr_task *task, mr_bytes block)
{
    sorting *sort = mr_state(task);
    bool has_quoted_fields = sort->splits_like_csv && name_has_suffix(mr_path(task), ".csv") &&
                             memchr(block.data, '"', block.size) != NULL;
    for (mr_bytes line; mr_next_record(task, &block, &line);) {
        if (has_quoted_fields) {
            sort_check_csv_line(task, sort->keys, sort->key_count, (char)sort->separator, line);
        }
        map_line(task, sort, line);
    }
}

static void restore_line(mr_task *task, mr_bytes key, mr_bytes line)
{
    (void)key;
    mr_emit(task, line, mr_no_value());
}

static mr_bytes record_value(const sorting *sort, const char *record)
{
    size_t size = sort->record_size - sort->key_size;
    return size > 0 ? mr_bytes_of(record + sort->key_size, size) : mr_no_value();
}

static void map_records(mr_task *task, mr_bytes block)
{
    const sorting *sort = mr_state(task);
    for (size_t at = 0; at < block.size; at += sort->record_size) {
        const char *record = block.data + at;
        mr_emit(task, mr_bytes_of(record, sort->key_size), record_value(sort, record));
    }
}

static void keep_first(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes value;
    if (mr_next_value(values, &value)) {
        ((const sorting *)mr_state(task))->emit_row(task, key, value);
    }
}

/* Reverses the order of fixed keys on the way in, and restores them on the way out. */
static void emit_inverted(mr_task *task, mr_bytes key, mr_bytes value)
{
    sorting *sort = mr_state(task);
    char *copy = job_buffer_reserve(task, &sort->space, key.size);
    if (copy != NULL) {
        memcpy(copy, key.data, key.size);
        sort_key_invert(copy, copy + key.size);
        mr_emit(task, mr_bytes_of(copy, key.size), value);
    }
}

static void map_inverted(mr_task *task, mr_bytes record)
{
    const sorting *sort = mr_state(task);
    emit_inverted(task, mr_bytes_of(record.data, sort->key_size), record_value(sort, record.data));
}

/* For keys that stand in for what is sorted, which `restore` turns back. */
static void set_restoring(mr_job *job, sorting *sort, mr_row_fn *restore)
{
    sort->emit_row = restore;
    mr_job_set_rewrite(job, job_has_option(job, "unique") ? NULL : restore);
    mr_job_keep_part_order(job);
}

static void refuse_line_options(mr_job *job, const char *option)
{
    static const char *const FOR_LINES[] = {
        "field-separator",    "key",          "numeric-sort", "general-numeric-sort",
        "human-numeric-sort", "version-sort", "ignore-case",  "ignore-leading-blanks"};
    for (size_t i = 0; i < sizeof FOR_LINES / sizeof *FOR_LINES; i++) {
        if (job_has_option(job, FOR_LINES[i])) {
            mr_job_refuse(job, "--%s is for lines, and does not go with --%s", FOR_LINES[i],
                          option);
        }
    }
}

static void setup_records(mr_job *job, sorting *sort)
{
    refuse_line_options(job, "record-size");
    int64_t size = mr_job_int_option(job, "record-size", 1, 1 << 30, 1);
    int64_t key_size = mr_job_int_option(job, "key-size", 1, size, size);
    sort->record_size = (size_t)size;
    sort->key_size = (size_t)key_size;
    mr_job_set_record_size(job, sort->record_size);
    mr_job_set_types(job, MR_FIXED(key_size),
                     key_size < size ? MR_FIXED(size - key_size) : MR_NONE);
    if (job_has_option(job, "reverse")) {
        mr_job_set_map(job, map_inverted);
        set_restoring(job, sort, emit_inverted);
    } else {
        mr_job_set_block_map(job, map_records);
    }
}

static int read_separator(mr_job *job)
{
    const char *text = mr_job_option(job, "field-separator");
    if (text == NULL) {
        return SORT_AT_BLANKS;
    }
    if (strcmp(text, "\\0") == 0 || strcmp(text, "\\t") == 0) {
        return text[1] == 't' ? '\t' : '\0';
    }
    if (strlen(text) != 1) {
        mr_job_refuse(job, "-t takes one byte, \\t or \\0, not '%s'", text);
    }
    return (uint8_t)text[0];
}

static void setup_lines(mr_job *job, sorting *sort)
{
    bool blanks = job_has_option(job, "ignore-leading-blanks");
    sort_key usual = {.start = {1, 1, blanks},
                      .end = {0, 0, blanks},
                      .reverse = job_has_option(job, "reverse"),
                      .fold_case = job_has_option(job, "ignore-case")};
    for (size_t i = 0; i < sizeof ORDERINGS / sizeof *ORDERINGS; i++) {
        if (job_has_option(job, ORDERINGS[i].name)) {
            sort_key_add_ordering(&usual, ORDERINGS[i].letter);
        }
    }
    sort->separator = read_separator(job);
    sort->splits_like_csv =
        sort->key_count > 0 && (sort->separator == ',' || sort->separator == ';');
    for (size_t i = 0; i < sort->key_count; i++) {
        sort_key_parse(job, mr_job_option_at(job, "key", i), &usual, &sort->keys[i]);
    }
    if (sort->key_count == 0 &&
        (blanks || usual.ordering != SORT_TEXT || usual.reverse || usual.fold_case)) {
        sort_key_check(job, &usual);
        sort->keys[sort->key_count++] = usual;
    }
    if (sort->key_count == 0) {
        mr_job_set_types(job, MR_BYTES, MR_NONE);
        mr_job_set_block_map(job, map_lines);
    } else {
        mr_job_set_result_types(job, MR_BYTES, MR_NONE);
        mr_job_set_block_map(job, map_fields);
        set_restoring(job, sort, restore_line);
    }
}

static void setup_table(mr_job *job)
{
    refuse_line_options(job, "by");
    if (job_has_option(job, "reverse")) {
        mr_job_refuse(job, "-r does not go with --by; write --by COLUMN:desc");
    } else if (job_has_option(job, "unique")) {
        mr_job_refuse(job, "-u does not go with --by; use millrace distinct --by");
    } else if (job_has_option(job, "record-size") || job_has_option(job, "key-size")) {
        mr_job_refuse(job, "--record-size and --key-size do not go with --by");
    }
    sort_by_setup(job);
}

static void setup(mr_job *job)
{
    if (job_has_option(job, "by")) {
        setup_table(job);
        return;
    }
    const char *for_tables = job_has_option(job, "limit") ? "limit" : job_table_option(job);
    if (for_tables != NULL) {
        mr_job_refuse(job, "--%s is for tables, and needs --by COLUMNS", for_tables);
    }
    size_t keys = 0;
    while (mr_job_option_at(job, "key", keys) != NULL) {
        keys++;
    }
    sorting *sort = job_new_state(job, sizeof *sort + (keys + 1) * sizeof(sort_key), sorting_free);
    if (sort == NULL) {
        return;
    }
    sort->key_count = keys;
    sort->emit_row = mr_emit;
    mr_job_set_reduce(job, job_has_option(job, "unique") ? keep_first : NULL);
    if (job_has_option(job, "record-size")) {
        setup_records(job, sort);
    } else if (job_has_option(job, "key-size")) {
        mr_job_refuse(job, "--key-size needs --record-size");
    } else {
        setup_lines(job, sort);
    }
}

mr_job *sort_job(void)
{
    mr_job *job = mr_job_new("sort");
    mr_job_set_help(job, "Sort a table by its columns, lines as LC_ALL=C sort -s does, or records.",
                    "millrace sort --ranks 4 logs -o sorted.txt\n"
                    "millrace sort --by amount:desc,city --limit 10 sales.csv\n"
                    "millrace sort -t : -k 3,3nr -k 1,1 /etc/passwd\n"
                    "millrace sort --record-size 100 --key-size 10 records.bin -o sorted");
    mr_job_add_option(job, "by", 0, "COLUMNS", "Sort a table by these columns, such as a,b:desc");
    mr_job_add_option(job, "limit", 0, "N", "With --by, keep only the first N rows");
    mr_job_add_option(job, "key", 'k', "FIELDS",
                      "Sort by F[.C][bfghnrV][,F[.C][bfghnrV]]; repeatable");
    mr_job_add_option(job, "field-separator", 't', "SEP", "Split fields at SEP, not at blanks");
    for (size_t i = 0; i < sizeof ORDERINGS / sizeof *ORDERINGS; i++) {
        mr_job_add_option(job, ORDERINGS[i].name, ORDERINGS[i].letter, NULL, ORDERINGS[i].help);
    }
    mr_job_add_option(job, "reverse", 'r', NULL, "Put the largest first");
    mr_job_add_option(job, "unique", 'u', NULL, "Keep only the first of equal keys");
    mr_job_add_option(job, "ignore-leading-blanks", 'b', NULL, "Skip the blanks before a key");
    mr_job_add_option(job, "ignore-case", 'f', NULL, "Compare a to z as A to Z");
    mr_job_add_option(job, "stable", 's', NULL, "Keep equal keys in input order (always so)");
    mr_job_add_option(job, "record-size", 0, "N", "Read records of N bytes, not lines");
    mr_job_add_option(job, "key-size", 0, "K", "Order records by their first K bytes (all)");
    mr_job_add_table_options(job);
    mr_job_set_setup(job, setup);
    mr_job_set_arrangement(job, MR_TOTAL_ORDER);
    return job;
}
