/* table_result [--records] [OUTPUT OPTION]... KEY_COUNT NAME TYPE [NAME TYPE]...
 * table_result RESULT
 *
 * Commits the rows on standard input as a table, or prints a result's rows in the same form: each
 * value is an int32_t of its size, then its bytes. A type may end in ? (nullable), then -
 * (descending). */
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "record/row_codec.h"
#include "result/commit/commit.h"
#include "result/read/reader.h"

enum {
    MOST_PARTS = 64,
    NULL_VALUE = -1,
    END_OF_PART = -2
};

static const provenance origin = {.job = "table_result"};
static bool as_records;

static bool add_batch(part_writer *writer, const mr_batch *batch, failure *why)
{
    if (batch == NULL || !as_records) {
        return batch != NULL ? part_writer_add_batch(writer, batch, why) : fail_memory(why);
    }
    encoded_fields keys = {0};
    encoded_fields values = {0};
    bool ok = row_encode_keys(&keys, batch->schema, batch->columns, batch->rows, why) &&
              row_encode_values(&values, batch->schema, batch->columns, batch->rows, why);
    for (size_t i = 0; ok && i < batch->rows; i++) {
        ok = part_writer_add(writer, keys.rows[i], values.rows[i], why);
    }
    encoded_fields_free(&keys);
    encoded_fields_free(&values);
    return ok;
}

static bool add_rows(part_writer *writer, const mr_schema *table, failure *why)
{
    mr_builder *builder = mr_builder_new(table);
    buffer value = {0};
    bool ok = true;
    int32_t size = 0;
    for (size_t i = 0; ok && fread(&size, sizeof size, 1, stdin) == 1 && size != END_OF_PART;) {
        size_t length = size > 0 ? (size_t)size : 0;
        char *place = buffer_reserve(&value, length + 1);
        ok = (place != NULL && fread(place, 1, length, stdin) == length) || refuse(why, "bad row");
        mr_builder_add(builder, i, ok && size >= 0 ? mr_bytes_of(place, length) : mr_no_value());
        i = (i + 1) % table->count;
        if (ok && i == 0 && mr_builder_is_full(builder)) {
            ok = add_batch(writer, mr_builder_take(builder), why);
        }
    }
    ok = ok && add_batch(writer, mr_builder_take(builder), why);
    buffer_free(&value);
    mr_builder_free(builder);
    return ok;
}

static bool commit(const part_request *request, failure *why)
{
    static finished_part parts[MOST_PARTS];
    commit_request whole = {.schema = request->schema,
                            .origin = &origin,
                            .parts = parts,
                            .memory = 32 * MIB,
                            .notes = note_sink_saying()};
    staging_dir *space = staging_dir_open(request->output, ".", why);
    part_writer *writer = space != NULL ? part_writer_new(request, why) : NULL;
    bool ok = writer != NULL;
    while (ok && whole.part_count < MOST_PARTS && ungetc(getchar(), stdin) != EOF) {
        finished_part *part = &parts[whole.part_count];
        part->path = string_format(why, "%s/%u", staging_dir_path(space), whole.part_count++);
        ok = part->path != NULL && part_writer_begin(writer, part->path, why) &&
             add_rows(writer, &request->schema.table, why) &&
             part_writer_end(writer, &origin, &part->summary, why);
    }
    part_writer_free(writer);
    ok = ok && staging_dir_commit(space, &whole, why);
    staging_dir_close(space);
    for (size_t i = 0; i < MOST_PARTS; i++) {
        free(parts[i].path);
    }
    return ok;
}

static bool strip(char *text, char last)
{
    char *found = strrchr(text, last);
    if (found != NULL) {
        *found = '\0';
    }
    return found != NULL;
}

static bool write_table(const string_list *words, const output_spec *output, failure *why)
{
    size_t count = words->count / 2;
    mr_field *fields = array_new(count, sizeof *fields, why);
    bool ok = fields != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        char *type = words->items[2 * i + 2];
        fields[i].name = words->items[2 * i + 1];
        fields[i].descending = strip(type, '-');
        fields[i].nullable = strip(type, '?');
        ok = field_type_parse(type, &fields[i]) || refuse(why, "%s is no type", type);
    }
    mr_schema table = {fields, count, strtoul(words->items[0], NULL, 10)};
    ok = ok && commit(&(part_request){.output = output, .schema = schema_of_table(&table)}, why);
    free(fields);
    return ok;
}

static bool print_table(const char *path, failure *why)
{
    result *opened = result_open(path, why);
    batch_source *rows = opened != NULL ? result_read_batches(opened, 32 * MIB, ".", why) : NULL;
    for (const mr_batch *batch; rows != NULL && (batch = rows->next(rows, why)) != NULL;) {
        size_t count = batch->schema->count;
        for (size_t i = 0; i < batch->rows * count; i++) {
            mr_bytes value = mr_value_at(&batch->schema->fields[i % count],
                                         &batch->columns[i % count], i / count);
            int32_t size = value.data != NULL ? (int32_t)value.size : NULL_VALUE;
            fwrite(&size, sizeof size, 1, stdout);
            fwrite(value.data != NULL ? value.data : "", 1, value.size, stdout);
        }
    }
    batch_source_free(rows);
    result_close(opened);
    return !failure_is_set(why);
}

int main(int argc, char **argv)
{
    failure why = {0};
    options given = {0};
    output_spec output;
    result_skip_exit_cleanup();
    as_records = argc > 1 && strcmp(argv[1], "--records") == 0;
    int first = 1 + as_records;
    if (!(argc == 2 ? print_table(argv[1], &why)
                    : output_declare_options(&given, &why) &&
                          options_parse(&given, argc - first, argv + first, &why) &&
                          output_from_options(&given, &output, &why) &&
                          write_table(&given.operands, &output, &why))) {
        say("%s", why.message);
    }
    options_free(&given);
    return (int)why.status;
}
