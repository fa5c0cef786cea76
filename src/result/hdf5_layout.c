#include "result/hdf5_layout.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/json.h"
#include "base/string_list.h"
#include "record/batch.h"

static const char MARKS_SUFFIX[] = ".is_null";

size_t layout_dataset_count(const result_schema *schema)
{
    size_t count = layout_field_count(schema);
    for (size_t i = 0; i < schema->table.count; i++) {
        count += field_is_variable(&schema->table.fields[i]);
    }
    return count;
}

/* Escapes as a URL does, but only what HDF5 forbids or what could be taken for another name. */
static bool needs_escape(const char *name, const char *at)
{
    static const char *const ESCAPES[] = {"%00", "%25", "%2E", "%2F"};
    for (size_t i = 0; i < COUNT_OF(ESCAPES); i++) {
        if (strncmp(at, ESCAPES[i], strlen(ESCAPES[i])) == 0) {
            return true;
        }
    }
    return *at == '/' || strcmp(name, ".") == 0 || strcmp(at, MARKS_SUFFIX) == 0;
}

char *layout_dataset_name(const char *column, failure *why)
{
    json_t *as_in_manifest = json_from_text(column);
    const char *name = json_string_value(as_in_manifest);
    buffer escaped = {.failed = name == NULL};
    buffer_printf(&escaped, "%s", *column == '\0' ? "%00" : "");
    for (const char *at = name; at != NULL && *at != '\0'; at++) {
        buffer_printf(&escaped, needs_escape(name, at) ? "%%%02X" : "%c", *at);
    }
    char *copy = buffer_check(&escaped, why) ? string_copy(escaped.data, why) : NULL;
    buffer_free(&escaped);
    json_decref(as_in_manifest);
    return copy;
}

bool layout_init(field_layout *layout, const result_schema *schema, size_t index, failure *why)
{
    mr_field pair[2];
    bool is_table = schema_is_table(schema);
    layout->field = schema_columns(schema, pair).fields[index];
    layout->is_of_table = is_table;
    const char *name = layout->name = layout_dataset_name(layout->field.name, why);
    if (name == NULL) {
        return false;
    }
    layout->data = string_format(why, "%s/data", name);
    layout->offsets = string_format(why, "%s/offsets", name);
    layout->marks =
        is_table ? string_format(why, "%s%s", name, MARKS_SUFFIX) : string_copy("has_value", why);
    layout->data_sum = checksum_new(why);
    layout->offsets_sum = checksum_new(why);
    layout->marks_sum = checksum_new(why);
    return layout->data != NULL && layout->offsets != NULL && layout->marks != NULL &&
           layout->data_sum != NULL && layout->offsets_sum != NULL && layout->marks_sum != NULL;
}

void layout_free(field_layout *layout)
{
    free(layout->name);
    free(layout->data);
    free(layout->offsets);
    free(layout->marks);
    checksum_free(layout->data_sum);
    checksum_free(layout->offsets_sum);
    checksum_free(layout->marks_sum);
}

void layout_reset_sums(field_layout *layout)
{
    checksum_reset(layout->data_sum);
    checksum_reset(layout->offsets_sum);
    checksum_reset(layout->marks_sum);
}

void layout_get_sums(const field_layout *layout, uint64_t *sums)
{
    sums[0] = checksum_value(layout->data_sum);
    sums[1] = checksum_value(layout->offsets_sum);
    sums[2] = checksum_value(layout->marks_sum);
}

uint64_t column_sum_of(const uint64_t *sums)
{
    return hash_bytes(mr_bytes_of(sums, FIELD_SUMS * sizeof *sums), 0);
}

uint64_t pair_sum_of(const uint64_t *sums)
{
    uint64_t without_key_marks[] = {sums[0], sums[1], sums[3], sums[4], sums[5]};
    return hash_bytes(mr_bytes_of(without_key_marks, sizeof without_key_marks), 0);
}

uint64_t layout_column_sum(const field_layout *layout)
{
    uint64_t sums[FIELD_SUMS];
    layout_get_sums(layout, sums);
    return column_sum_of(sums);
}

uint64_t layout_pair_sum(const field_layout *keys, const field_layout *values)
{
    uint64_t sums[2 * FIELD_SUMS];
    layout_get_sums(keys, sums);
    layout_get_sums(values, sums + FIELD_SUMS);
    return pair_sum_of(sums);
}
