/* Checking that a part is what it was when it was written. */
#include <inttypes.h>
#include <sys/stat.h>

#include "record/order_check.h"
#include "result/read/source.h"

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
    row_source *source = source_open(part, why);
    order_check order = {0};
    uint64_t in_order = 0;
    bool ok = source != NULL && source->fill(source, why);
    for (; ok && source->count > 0; ok = ok && source->fill(source, why)) {
        for (size_t i = 0; ok && schema_is_sorted(&part->schema) && i < source->count; i++) {
            ok = order_check_add(&order, &part->schema, source->rows[i].key, why);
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
    part_file part = {path, {MR_BYTES, MR_BYTES, ORDER_CUSTOM}, part_storage(output), *summary};
    if (!part_check_size(&part, why)) {
        return false;
    }
    if (part.stored.format != FORMAT_HDF5) {
        return text_check_bytes(&part, why);
    }
    manifest described = {0};
    bool ok = table_describe(path, &described, why);
    part.schema.key = described.schema.key;
    part.schema.value = described.schema.value;
    manifest_free(&described);
    return ok && part_check_rows(&part, why);
}
