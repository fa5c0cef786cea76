/* A job's aggregates together. The states of one key lie end to end, and packed they are the value
 * of its record between map and reduce. */
#ifndef COMBINE_AGGREGATE_LIST_H
#define COMBINE_AGGREGATE_LIST_H

#include "combine/function.h"

enum {
    UPDATE_MOST_ROWS = 256
};

/* Starts zeroed. */
typedef struct aggregate_list {
    aggregate_column *items;
    size_t count;
    size_t capacity;
    size_t state_size;
    size_t packed_size; /* at most, apart from kept values */
    bool keeps_values;
} aggregate_list;

/* `added` is as aggregate_column_resolve takes it. The names of its fields are borrowed. */
bool aggregate_list_add(aggregate_list *list, aggregate_column added, failure *why);
void aggregate_list_free(aggregate_list *list);

/* `rows` has all but its column and numbers, which come from `columns`. */
bool aggregate_list_update(const aggregate_list *list, state_update rows, const mr_column *columns,
                           failure *why);

/* The size of the values that the states would keep if each of these rows had its own key. */
size_t aggregate_list_value_bytes(const aggregate_list *list, const mr_column *columns,
                                  size_t first, size_t count);

/* Replaces what `out` holds. */
bool aggregate_list_pack(const aggregate_list *list, const char *states, buffer *out, failure *why);
bool aggregate_list_merge(const aggregate_list *list, char *states, mr_bytes packed,
                          value_pool *pool, failure *why);

/* Appends a row for each of `count` keys. The builder has a column for each aggregate. */
bool aggregate_list_finish(const aggregate_list *list, char *const *states, size_t count,
                           mr_builder *builder, failure *why);

#endif
