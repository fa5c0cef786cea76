/* Rows in the hash table: find the states of a batch's keys, then update a column at a time. */
#include "combine/hash_table_internal.h"

#include "base/quantity.h"

enum {
    USUAL_LONG_KEY = 32
};

static bool check_size(const char *what, size_t size, size_t limit, failure *why)
{
    if (size > GIB) {
        return refuse(why, "%s take %s, which is over the limit of 1 GiB", what,
                      quantity_show_size(size).text);
    }
    return size <= limit ||
           refuse(why, "%s need --memory %s", what, quantity_memory_for(size).text);
}

static void divide_memory(hash_table *table, size_t memory)
{
    row_states *rows = &table->rows;
    size_t size = rows->list->state_size;
    rows->step = clamp_u64(BATCH_MOST_BYTES / size, 1, BATCH);
    rows->pool_room = rows->list->keeps_values ? memory / 4 : 0;
    memory -=
        min_u64(rows->pool_room + rows->step * size + rows->list->packed_size, memory / 8 * 7);

    size_t keys = memory / (2 * sizeof(slot) + USUAL_LONG_KEY + size);
    for (table->most_slots = FIRST_SLOTS; table->most_slots <= keys;) {
        table->most_slots *= 2;
    }
    memory -= min_u64(table->most_slots * sizeof(slot), memory / 4 * 3);
    table->long_key_room = max_u64(memory / (USUAL_LONG_KEY + size) * USUAL_LONG_KEY, memory / 16);
    rows->state_room = memory - table->long_key_room;
}

hash_table *hash_table_for_rows(const aggregate_list *list, size_t memory, size_t size_limit,
                                record_sink sink, failure *why)
{
    /* The states are held both as they are and packed. */
    if (!check_size("the aggregates of one key", 2 * list->state_size, size_limit, why)) {
        return NULL;
    }
    hash_table *table = hash_table_new((aggregator){0}, memory, sink, why);
    if (table != NULL) {
        table->rows = (row_states){.list = list, .size_limit = size_limit};
        divide_memory(table, memory);
    }
    return table;
}

bool hash_table_emit_states(hash_table *table, mr_bytes key, const char *states, failure *why)
{
    buffer *packed = &table->rows.packed;
    if (!aggregate_list_pack(table->rows.list, states, packed, why)) {
        return false;
    }
    size_t larger = max_u64(key.size, packed->size);
    return (larger <= table->rows.size_limit ||
            check_size("a key and its aggregates", larger, table->rows.size_limit, why)) &&
           table->sink.take(table->sink.context, key, buffer_bytes(packed), why);
}

static void load_keys(hash_table *table, const mr_bytes *keys, size_t count, bool are_padded)
{
    slot *slots = slots_of(table);
    unsigned shift = table->shift;
    for (size_t i = 0; i < count; i++) {
        slot item = are_padded && keys[i].size <= SHORT_KEY
                        ? slot_of_padded(keys[i].data, keys[i].size, 0)
                        : slot_of(keys[i], 0);
        item.long_key = keys[i].data;
        slot *home = slots + (slot_hash(&item) >> shift);
        __builtin_prefetch(home);
        table->waiting[i] = item;
        table->homes[i] = home;
    }
}

/* Gives a key that is new its states, and a slot unless it is too long. Then it is `left_out`. */
static char *find_by_probing(hash_table *table, size_t row, bool *left_out, failure *why)
{
    row_states *rows = &table->rows;
    slot *item = &table->waiting[row];
    slot *place = probe(table, table->homes[row], item);
    if (place->tail != 0) {
        return states_of(table, place);
    }
    item->value = rows->state_bytes;
    rows->state_bytes += rows->list->state_size;
    *left_out = !has_room_for_key(table, item) || !occupy(table, place, item, why);
    return memset(states_of(table, item), 0, rows->list->state_size);
}

/* Finds the short keys that are in their home slots, and lists the rows of the others. Which those
 * are is random, so it has no branch on that. */
static size_t find_at_home(const hash_table *table, size_t count, char **states, uint16_t *others)
{
    char *all_states = table->rows.states.data;
    size_t last_byte = table->rows.list->state_size - 1;
    size_t other_count = 0;
    for (size_t i = 0; i < count; i++) {
        const slot *item = &table->waiting[i];
        const slot *home = table->homes[i];
        bool is_found = (int)slots_match(home, item) & (int)!slot_is_long(item);
        char *found = all_states + (home->value & (0 - (uint64_t)is_found));
        __builtin_prefetch(found);
        __builtin_prefetch(found + last_byte);
        __builtin_prefetch(home + !is_found);
        states[i] = found;
        others[other_count] = (uint16_t)i;
        other_count += !is_found;
    }
    return other_count;
}

static void count_step(hash_table *table, key_counts step)
{
    table->offered += step.offered;
    table->offered_in_all += step.offered;
    if (keys_seldom_repeat(step)) {
        table->rows.of_new_keys.offered += step.offered;
        table->rows.of_new_keys.added += step.added;
    }
}

static bool combine_rows(hash_table *table, const mr_bytes *keys, bool are_padded,
                         state_update update, const mr_column *columns, failure *why)
{
    char *states[BATCH];
    uint16_t others[BATCH];
    uint16_t left_out[BATCH];
    size_t left_out_count = 0;
    size_t used = table->used;
    load_keys(table, keys, update.count, are_padded);
    size_t other_count = find_at_home(table, update.count, states, others);
    for (const uint16_t *row = others; row < others + other_count; row++) {
        bool is_left_out = false;
        states[*row] = find_by_probing(table, *row, &is_left_out, why);
        prefetch_states(table, states[*row]);
        left_out[left_out_count] = *row;
        left_out_count += is_left_out;
    }
    count_step(table, (key_counts){update.count, table->used - used});
    update.states = states;
    bool ok = !failure_is_set(why) && aggregate_list_update(table->rows.list, update, columns, why);
    for (size_t i = 0; ok && i < left_out_count; i++) {
        ok = hash_table_emit_states(table, keys[left_out[i]], states[left_out[i]], why);
    }
    return ok;
}

/* The table is empty, so its memory serves to make each row a record of its own. */
static bool bypass_rows(hash_table *table, const mr_bytes *keys, state_update update,
                        const mr_column *columns, failure *why)
{
    row_states *rows = &table->rows;
    char *states[BATCH];
    memset(rows->states.data, 0, update.count * rows->list->state_size);
    for (size_t i = 0; i < update.count; i++) {
        states[i] = rows->states.data + i * rows->list->state_size;
    }
    update.states = states;
    bool ok = aggregate_list_update(rows->list, update, columns, why);
    for (size_t i = 0; ok && i < update.count; i++) {
        ok = hash_table_emit_states(table, keys[i], states[i], why);
    }
    value_pool_clear(&rows->pool);
    return ok;
}

/* How many rows to take, so that the values that they may add to the pool stay in bounds. */
static bool choose_step(const row_states *rows, const mr_batch *batch, size_t first, size_t *count,
                        failure *why)
{
    size_t bytes = 0;
    for (*count = min_u64(rows->step, batch->rows - first); rows->list->keeps_values; *count /= 2) {
        bytes = aggregate_list_value_bytes(rows->list, batch->columns, first, *count);
        if (*count == 1 || bytes <= min_u64(rows->pool_room / 4, rows->size_limit)) {
            break;
        }
    }
    return check_size("a key and its aggregates", bytes, rows->size_limit, why);
}

bool hash_table_add_rows(hash_table *table, const encoded_fields *keys, const mr_batch *batch,
                         row_place place, failure *why)
{
    row_states *rows = &table->rows;
    bool ok =
        region_ensure(&rows->states, rows->state_room + rows->step * rows->list->state_size, why);
    state_update update = {.place = place, .pool = &rows->pool};
    for (size_t first = 0; ok && first < batch->rows; first += update.count) {
        update.first = first;
        update.place.row = place.row + first;
        ok = choose_step(rows, batch, first, &update.count, why) &&
             hash_table_make_room(table, why) &&
             (should_bypass(table, update.count)
                  ? bypass_rows(table, keys->rows + first, update, batch->columns, why)
                  : combine_rows(table, keys->rows + first, keys->is_padded, update, batch->columns,
                                 why));
    }
    return ok;
}
