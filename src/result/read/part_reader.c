#include "result/read/part_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "record/order_check.h"
#include "result/read/convert.h"

record_source *part_open(const part_file *part, failure *why)
{
    return part->stored.format == FORMAT_HDF5 ? hdf5_reader_open(part, why)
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

batch_source *part_merge_batches(const part_merge_request *request, failure *why)
{
    return batches_of_records(part_merge(request, why), &request->schema, why);
}

bool part_check_size(const part_file *part, failure *why)
{
    struct stat status;
    if (stat(part->path, &status) != 0) {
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
                      part_storage(output),
                      *summary};
    if (!part_check_size(&part, why)) {
        return false;
    }
    if (part.stored.format != FORMAT_HDF5) {
        return text_check_bytes(&part, why);
    }
    manifest described = {0};
    bool ok = hdf5_read_manifest(path, &described, why);
    part.schema.key = described.schema.key;
    part.schema.value = described.schema.value;
    manifest_free(&described);
    return ok && part_check_rows(&part, why);
}
