#include "result/read/part_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file_alias.h"
#include "record/order_check.h"
#include "result/hdf5_layout.h"
#include "result/read/convert.h"
#include "result/text_dialect.h"

static bool is_text_with_columns(const part_file *part)
{
    return OUTPUT_FORMATS[part->stored.format].is_text &&
           text_dialect_of(&part->schema, part->stored, OUTPUT_FOLDER).has_columns;
}

record_source *part_open(const part_file *part, failure *why)
{
    if (is_text_with_columns(part)) {
        return records_of_batches(table_text_reader_open(part, why), &part->schema, why);
    }
    if (part->stored.format == FORMAT_PARQUET) {
        return records_of_batches(parquet_part_open(part, why), &part->schema, why);
    }
    return part->stored.format == FORMAT_HDF5 ? hdf5_reader_open(part, 0, why)
                                              : text_reader_open(part, why);
}

static record_source *open_input(const void *part, failure *why)
{
    return part_open(part, why);
}

/* HDF5 itself takes over half a MiB for each open file. */
static uint64_t memory_to_read(const part_file *part)
{
    uint64_t memory = 384 * KIB + 2 * part->summary.largest_row;
    if (part->stored.format == FORMAT_HDF5) {
        bool holds_chunks = part->stored.compress || part->stored.layout == LAYOUT_STRINGS;
        memory += holds_chunks ? 2560 * KIB : 1 * MIB;
    }
    memory += part->stored.codec != COMPRESSION_NONE ? 2 * MIB : 0;
    if (is_text_with_columns(part)) {
        /* The parser's index and window, and a row as text, as columns and as a record. */
        memory += 2 * MIB + 4 * part->summary.largest_row + part->schema.table.count * KIB;
    } else if (part->stored.format == FORMAT_PARQUET) {
        /* A batch in each process, and a page and a dictionary for each column. */
        memory += 2 * MIB + 4 * part->summary.largest_row + part->schema.table.count * 448 * KIB;
    } else if (schema_is_table(&part->schema)) {
        /* Steps of each column, their encoding, and what HDF5 and the reader keep for each. */
        size_t datasets = layout_dataset_count(&part->schema);
        memory += min_u64(datasets * 384 * KIB, 8 * MIB) + datasets * 12 * KIB;
    }
    return memory;
}

merge *part_merge(const part_merge_request *request, failure *why)
{
    merge_file *inputs = array_new(request->part_count, sizeof *inputs, why);
    if (inputs == NULL) {
        return NULL;
    }
    uint64_t largest_row = 0;
    for (size_t i = 0; i < request->part_count; i++) {
        const part_file *part = &request->parts[i];
        inputs[i] = (merge_file){part, memory_to_read(part), part->summary.largest_row};
        largest_row = max_u64(largest_row, part->summary.largest_row);
    }
    const result_schema *schema = &request->schema;
    key_order order = {.type = schema->order == ORDER_NUMERIC ? schema->key : MR_BYTES};
    uint64_t for_writing = min_u64(4 * MIB + largest_row, request->memory);
    merge_settings settings = {open_input, schema_is_sorted(schema) ? &order : NULL,
                               request->memory - for_writing, request->spill_folder, request->stop};
    merge *rows = merge_open_files(inputs, request->part_count, &settings, why);
    free(inputs);
    return rows;
}

typedef struct parts_in_turn {
    batch_source source;
    const part_file *next;
    const part_file *end;
    const interrupt *stop;
    batch_source *current;
} parts_in_turn;

static const mr_batch *next_in_turn(batch_source *source, failure *why)
{
    parts_in_turn *parts = (parts_in_turn *)source;
    while (interrupt_check(parts->stop, why)) {
        const mr_batch *batch =
            parts->current != NULL ? parts->current->next(parts->current, why) : NULL;
        if (batch != NULL || failure_is_set(why) || parts->next == parts->end) {
            return batch;
        }
        batch_source_free(parts->current);
        parts->current = hdf5_batches_open(parts->next++, &(part_selection){0}, why);
    }
    return NULL;
}

static void free_in_turn(batch_source *source)
{
    batch_source_free(((parts_in_turn *)source)->current);
    free(source);
}

static bool needs_records(const part_merge_request *request)
{
    size_t with_rows = 0;
    for (size_t i = 0; i < request->part_count; i++) {
        if (request->parts[i].stored.format != FORMAT_HDF5) {
            return true;
        }
        with_rows += request->parts[i].summary.rows > 0;
    }
    return with_rows > 1 && schema_is_sorted(&request->schema);
}

batch_source *part_merge_batches(const part_merge_request *request, failure *why)
{
    if (needs_records(request)) {
        return batches_of_records(part_merge(request, why), &request->schema, why);
    }
    parts_in_turn *parts = array_new(1, sizeof *parts, why);
    if (parts == NULL) {
        return NULL;
    }
    *parts = (parts_in_turn){{next_in_turn, free_in_turn},
                             request->parts,
                             request->parts + request->part_count,
                             request->stop,
                             NULL};
    return &parts->source;
}

bool part_check_size(const part_file *part, failure *why)
{
    struct stat status;
    if (stat(file_location(part->path), &status) != 0) {
        return errno == ENOENT ? fail(why, "the part %s is missing", part->path)
                               : fail_errno(why, "cannot read %s", part->path);
    }
    if (!S_ISREG(status.st_mode)) {
        return fail(why, "the part %s is not a file", part->path);
    }
    return (uint64_t)status.st_size == part->summary.bytes ||
           fail(why, "%s is %s: it has %" PRIu64 " bytes, and was written with %" PRIu64,
                part->path,
                (uint64_t)status.st_size < part->summary.bytes ? "truncated" : "damaged",
                (uint64_t)status.st_size, part->summary.bytes);
}

bool part_check_rows(const part_file *part, failure *why)
{
    record_source *source = part_open(part, why);
    order_check order = {0};
    uint64_t in_order = 0;
    bool ok = source != NULL && source->fill(source, why);
    for (; ok && source->count > 0; ok = ok && source->fill(source, why)) {
        for (size_t i = 0; ok && schema_is_sorted(&part->schema) && i < source->count; i++) {
            ok = order_check_add(&order, &part->schema, source->batch[i].key, why);
            in_order += !order.broken;
        }
    }
    source_free(source);
    buffer_free(&order.last_key);
    return ok && (!order.broken || fail(why, "%s is not in %s order at row %" PRIu64, part->path,
                                        order_names[part->schema.order], in_order + 1));
}

bool part_verify(const char *path, const output_spec *output, const part_summary *summary,
                 failure *why)
{
    part_file part = {path,
                      {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_CUSTOM},
                      part_storage(output, summary->form),
                      .summary = *summary};
    if (!part_check_size(&part, why)) {
        return false;
    }
    if (part.stored.format != FORMAT_HDF5) {
        return part_check_bytes(&part, why);
    }
    manifest described = {0};
    bool ok = hdf5_read_manifest(path, &described, why);
    part.schema = described.schema;
    part.schema.order = ORDER_CUSTOM;
    ok = ok && part_check_rows(&part, why);
    manifest_free(&described);
    return ok;
}
