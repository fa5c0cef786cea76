#include "combine/aggregate_list.h"

#include <millrace/aggregates.h>
#include <stdlib.h>

#include "base/array.h"
#include "record/codec.h"

bool aggregate_list_add(aggregate_list *list, aggregate_column added, failure *why)
{
    added.offset = list->state_size;
    if (!aggregate_column_resolve(&added, why) ||
        !ARRAY_APPEND(list->items, list->count, list->capacity, added, why)) {
        return false;
    }
    list->state_size += added.length * added.operations->state_size;
    list->packed_size += added.length * added.operations->packed_size;
    list->keeps_values |= added.operations->keeps_value;
    return true;
}

void aggregate_list_free(aggregate_list *list)
{
    free(list->items);
    *list = (aggregate_list){0};
}

static const char *numbers_of(const mr_field *field, const state_update *rows, int64_t *widened)
{
    if (field->type != MR_DATE && field->type != MR_BOOL) {
        return (const char *)rows->column.data + rows->first * field_width(field);
    }
    for (size_t i = 0; i < rows->count; i++) {
        widened[i] = field->type == MR_DATE ? mr_date_at(&rows->column, rows->first + i)
                                            : mr_bool_at(&rows->column, rows->first + i);
    }
    return (const char *)widened;
}

bool aggregate_list_update(const aggregate_list *list, state_update rows, const mr_column *columns,
                           failure *why)
{
    int64_t widened[UPDATE_MOST_ROWS];
    for (const aggregate_column *item = list->items; item < list->items + list->count; item++) {
        rows.column = item->column != MR_ALL_ROWS ? columns[item->column] : (mr_column){0};
        rows.numbers = rows.column.data != NULL ? numbers_of(&item->input, &rows, widened) : NULL;
        item->operations->update(item, &rows);
    }
    return !rows.pool->failed || fail_memory(why);
}

size_t aggregate_list_value_bytes(const aggregate_list *list, const mr_column *columns,
                                  size_t first, size_t count)
{
    size_t bytes = 0;
    for (const aggregate_column *item = list->items; item < list->items + list->count; item++) {
        if (item->operations->keeps_value) {
            const int32_t *offsets = columns[item->column].offsets;
            bytes += field_is_variable(&item->input)
                         ? (size_t)(offsets[first + count] - offsets[first])
                         : count * field_width(&item->input);
        }
    }
    return bytes;
}

bool aggregate_list_pack(const aggregate_list *list, const char *states, buffer *out, failure *why)
{
    const aggregate_column *end = list->items + list->count;
    size_t most = list->packed_size;
    for (const aggregate_column *item = list->items; list->keeps_values && item < end; item++) {
        if (item->operations->keeps_value) {
            most += ((const kept_value *)(const void *)(states + item->offset))->size;
        }
    }
    out->size = 0;
    char *at = most <= out->capacity ? out->data : buffer_reserve(out, most);
    if (at == NULL) {
        return fail_memory(why);
    }
    for (const aggregate_column *item = list->items; item < end; item++) {
        at = item->operations->pack(item, states + item->offset, at);
    }
    out->size = (size_t)(at - out->data);
    return true;
}

bool aggregate_list_merge(const aggregate_list *list, char *states, mr_bytes packed,
                          value_pool *pool, failure *why)
{
    if (packed.data == NULL) {
        return records_are_malformed(why);
    }
    const char *at = packed.data;
    const char *end = at + packed.size;
    for (size_t i = 0; at != NULL && i < list->count; i++) {
        const aggregate_column *item = &list->items[i];
        at = item->operations->merge(item, states + item->offset, at, end, pool);
    }
    return (at == end || records_are_malformed(why)) && (!pool->failed || fail_memory(why));
}

bool aggregate_list_finish(const aggregate_list *list, char *const *states, size_t count,
                           mr_builder *builder, failure *why)
{
    for (size_t i = 0; i < list->count; i++) {
        const aggregate_column *item = &list->items[i];
        if (!item->operations->finish(item, states, count, builder, i, why)) {
            return false;
        }
    }
    return true;
}
