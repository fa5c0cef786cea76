/* Writing results the way the engine does, and comparing what is read back. */
#ifndef TESTS_UNIT_RESULT_FIXTURE_H
#define TESTS_UNIT_RESULT_FIXTURE_H

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"
#include "result/commit/commit.h"
#include "result/read/part_reader.h"
#include "result/read/reader.h"
#include "support.h"

typedef struct sample {
    result_schema schema;
    const record *rows;
    size_t count;
    uint32_t parts; /* rows are dealt round if the schema is sorted, and else cut in stretches */
    size_t memory;
    bool keep_parts;
    int notes; /* counted by the commit */
} sample;

static inline output_spec spec_of(const char *path, output_format format, output_layout layout)
{
    output_kind kind = strchr(path, '.') != NULL ? OUTPUT_FILE : OUTPUT_FOLDER;
    return (output_spec){kind, path, format, layout, .overwrite = true};
}

static inline void count_note(void *context, note_kind kind, const char *topic, const char *text)
{
    (void)kind, (void)topic, (void)text;
    ((sample *)context)->notes++;
}

static inline bool write_part(part_writer *writer, const sample *data, uint32_t index,
                              finished_part *part)
{
    bool ok = part_writer_begin(writer, part->path, &cause);
    for (size_t i = 0; ok && i < data->count; i++) {
        size_t owner =
            schema_is_sorted(&data->schema) ? i % data->parts : i * data->parts / data->count;
        ok = owner != index ||
             part_writer_add(writer, data->rows[i].key, data->rows[i].value, &cause);
    }
    return ok && part_writer_end(writer, &(provenance){.job = "test"}, &part->summary, &cause);
}

static inline bool commit_sample(staging_dir *space, const output_spec *output, sample *data)
{
    part_writer *writer =
        part_writer_new(&(part_request){output, data->schema, false, false, 0}, &cause);
    finished_part *parts = array_new(data->parts, sizeof *parts, &cause);
    bool ok = writer != NULL && parts != NULL;
    for (uint32_t i = 0; ok && i < data->parts; i++) {
        parts[i].path =
            string_format(&cause, "%s/p%u", data->keep_parts ? "." : staging_dir_path(space), i);
        ok = write_part(writer, data, i, &parts[i]) &&
             part_verify(parts[i].path, output, &parts[i].summary, &cause);
    }
    commit_request request = {.schema = data->schema,
                              .origin = &(provenance){.job = "test"},
                              .parts = parts,
                              .part_count = data->parts,
                              .keep_parts = data->keep_parts,
                              .memory = data->memory > 0 ? data->memory : 256 * MIB,
                              .notes = {count_note, data}};
    ok = ok && staging_dir_commit(space, &request, &cause);
    for (uint32_t i = 0; parts != NULL && i < data->parts; i++) {
        free(parts[i].path);
    }
    free(parts);
    part_writer_free(writer);
    return ok;
}

static inline bool write_sample(const output_spec *output, sample *data)
{
    staging_dir *space = staging_dir_open(output, ".", &cause);
    bool ok = space != NULL && commit_sample(space, output, data);
    staging_dir_close(space);
    return ok;
}

static inline bool same_row(const record *a, const record *b)
{
    return mr_equal(a->key, b->key) && mr_equal(a->value, b->value) &&
           (a->value.data == NULL) == (b->value.data == NULL);
}

/* False if it cannot be read; rows that are read without complaint must be the sample's. */
static inline bool read_sample(const char *path, const sample *data)
{
    result *opened = result_open(path, &cause);
    size_t memory = data->memory > 0 ? data->memory : 256 * MIB;
    merge *rows = NULL;
    if (opened != NULL) {
        part_merge_request parts = result_all_parts(opened, memory, ".");
        rows = part_merge(&parts, &cause);
    }
    size_t count = 0;
    size_t right = 0;
    for (record row; rows != NULL && merge_next(rows, &row, &cause); count++) {
        right += count < data->count && same_row(&row, &data->rows[count]);
    }
    merge_close(rows);
    result_close(opened);
    assert_quietly(failure_is_set(&cause) || (count == data->count && right == count));
    return !failure_is_set(&cause);
}

static inline size_t count_entries(const char *folder)
{
    string_list names = {0};
    assert_ok(folder_list(folder, &names, &cause));
    size_t count = names.count;
    string_list_free(&names);
    return count;
}

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

#endif
