/* What the input suites share: listing, planning and reading, as the engine does them. */
#ifndef TESTS_UNIT_INPUT_READING_H
#define TESTS_UNIT_INPUT_READING_H

#include "support.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/random.h"
#include "input/input.h"
#include "result/read/reader.h"

#define BYTES(literal) mr_bytes_of(literal, sizeof(literal) - 1)

/* Set the options, call `plan` or `read_input`, and look at the rest. */
typedef struct reading {
    input_format format;
    string_list arguments, include, exclude;
    const char *files_from;
    bool node_local;
    bool single_records;
    uint32_t sample_blocks;

    input_list *files;
    split_plan *plan;
    buffer records; /* each followed by '|' */
    buffer places;  /* "PATH:OFFSET " for each block */
    buffer notes;   /* one a line */
    uint64_t blocks;
    uint64_t least_position;
} reading;

static inline void keep_note(void *context, note_kind kind, const char *topic, const char *text)
{
    reading *run = context;
    buffer_printf(&run->notes, "%s[%s] %s\n", kind == NOTE_SKIPPED_FILE ? "skip" : "warn", topic,
                  text);
}

static inline bool keep_block(void *context, const input_block *block)
{
    reading *run = context;
    assert_quietly(block->position >= run->least_position);
    run->least_position = block->position + 1;
    run->blocks++;
    buffer_printf(&run->places, "%s:%llu ", block->path, (unsigned long long)block->offset);
    if (block->row != NULL) {
        result_schema schema = {
            .key = block->row->key, .value = block->row->value, .order = ORDER_CUSTOM};
        row_append_text(&run->records, &schema, &(record){block->bytes, block->value});
        return true;
    }
    const char *next = block->bytes.data;
    const char *end = next + block->bytes.size;
    do {
        size_t size =
            block->shape == MR_FIXED_RECORDS ? run->format.record_size : block->bytes.size;
        if (block->shape == MR_LINES) {
            assert_quietly(next < end && end[-1] == '\n');
            size = (size_t)((const char *)memchr(next, '\n', (size_t)(end - next)) - next);
        }
        buffer_append(&run->records, next, size);
        buffer_append(&run->records, "|", 1);
        next += size + (block->shape == MR_LINES);
        assert_quietly(next == end || (next < end && !run->single_records));
    } while (next < end);
    return true;
}

static inline const char *text_of(buffer *text)
{
    buffer_printf(text, "%s", "");
    return text->data;
}

static inline void add(string_list *list, const char *text)
{
    assert_quietly(string_list_add(list, text, &cause));
}

static inline reading reading_of(const char *argument)
{
    reading run = {.format.size_limit = 4 * MIB};
    add(&run.arguments, argument);
    return run;
}

static inline bool list_files(reading *run)
{
    input_selection selection = {&run->arguments, run->files_from, NULL, run->node_local};
    run->format.include = &run->include;
    run->format.exclude = &run->exclude;
    input_list_free(run->files);
    buffer_clear(&run->notes);
    run->files =
        input_format_check(&run->format, &cause)
            ? input_list_make(&selection, &run->format, (note_sink){keep_note, run}, &cause)
            : NULL;
    return run->files != NULL;
}

static inline bool plan_splits(reading *run, uint64_t split_size)
{
    split_plan_free(run->plan);
    run->plan =
        split_plan_make(run->files, &run->format, split_size, (note_sink){keep_note, run}, &cause);
    return run->plan != NULL;
}

static inline bool read_splits(reading *run)
{
    buffer_clear(&run->records);
    buffer_clear(&run->places);
    run->blocks = 0;
    buffer split = {0};
    split_reader *reader = split_reader_new(&run->format, &cause);
    bool ok = reader != NULL;
    for (uint32_t i = 0; ok && i < split_plan_count(run->plan); i++) {
        buffer_clear(&split);
        split_plan_encode(run->plan, i, &split);
        run->least_position = 0;
        split_request request = {
            .split = buffer_bytes(&split),
            .single_records = run->single_records,
            .sample_blocks = run->sample_blocks,
            .take = keep_block,
            .context = run,
            .notes = {keep_note, run},
        };
        ok = split_reader_read(reader, &request, &cause);
    }
    split_reader_free(reader);
    buffer_free(&split);
    return ok;
}

static inline bool read_input(reading *run, uint64_t split_size)
{
    return list_files(run) && plan_splits(run, split_size) && read_splits(run);
}

static inline void reading_free(reading *run)
{
    split_plan_free(run->plan);
    input_list_free(run->files);
    string_list *lists[] = {&run->arguments, &run->include, &run->exclude};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        string_list_free(lists[i]);
    }
    buffer_free(&run->records);
    buffer_free(&run->places);
    buffer_free(&run->notes);
}

/* Asserts that `contents`, as the file "in", give these records at every split size. */
static inline void assert_records(reading *run, mr_bytes contents, mr_bytes records)
{
    write_file("in", contents);
    for (uint64_t split_size = 1; split_size <= contents.size + 1; split_size++) {
        assert_quietly(read_input(run, split_size));
        if (!mr_equal(buffer_bytes(&run->records), records)) {
            ck_abort_msg("split size %d gave \"%.200s\", not \"%.200s\"", (int)split_size,
                         text_of(&run->records), records.data);
        }
    }
}

static inline void shell(const char *command)
{
    ck_assert_msg(system(command) == 0, "%s failed", command);
}

/* Lines that each hold their number, in 16 bytes. */
static inline void write_numbers(const char *path, int count)
{
    buffer text = {0};
    for (int i = 0; i < count; i++) {
        buffer_printf(&text, "%015d\n", i);
    }
    write_file(path, buffer_bytes(&text));
    buffer_free(&text);
}

#define assert_read(run, split_size, expected)                                                     \
    do {                                                                                           \
        assert_ok(read_input(run, split_size));                                                    \
        ck_assert_str_eq(text_of(&(run)->records), expected);                                      \
    } while (0)

#define assert_refused(call, text)                                                                 \
    do {                                                                                           \
        bool succeeded = (call);                                                                   \
        ck_assert_msg(cause.status == MR_REFUSED, "%s was not refused: %s", #call, cause.message); \
        assert_failed(succeeded, #call, text);                                                     \
    } while (0)

#define assert_noted(run, text)                                                                    \
    ck_assert_msg(strstr(text_of(&(run)->notes), text) != NULL, "notes: %s", (run)->notes.data)

#endif
