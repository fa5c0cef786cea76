#include "array/histogram_grid.h"

#include <stdlib.h>

enum {
    RANGE_CELLS = 1 << 16,
    PAIR_ENTRIES = 4096,
    /* A grid up to this size is cheap to scan after each split, so map holds all of it. */
    MOST_DENSE_CELLS = 1 << 20,
    MOST_ENTRIES = 1 << 22
};

/* The value of a pair is a byte that says whether it has amounts, a uint16_t for each entry's cell
 * within the range, and then a double for each. Without amounts, each entry counts once. */

struct grid_counter {
    uint64_t cells;
    bool has_weights;
    double *dense; /* or else: */
    uint64_t *met;
    double *met_weights;
    size_t met_count;
    size_t capacity;
    uint32_t *range_ends;

    uint16_t *offsets; /* what is to be emitted, range by range */
    double *amounts;
    char value[1 + PAIR_ENTRIES * (sizeof(uint16_t) + sizeof(double))];
};

static size_t range_count(uint64_t cells)
{
    return (cells + RANGE_CELLS - 1) / RANGE_CELLS;
}

grid_counter *grid_counter_new(uint64_t cells, bool has_weights, size_t memory)
{
    grid_counter *counter = calloc(1, sizeof *counter);
    if (counter == NULL) {
        return NULL;
    }
    counter->cells = cells;
    counter->has_weights = has_weights;
    bool is_dense = cells <= MOST_DENSE_CELLS && cells * sizeof(double) <= memory;
    size_t entries =
        memory / (sizeof(uint64_t) + sizeof(uint16_t) + 2 * sizeof(double) * has_weights);
    counter->capacity = is_dense ? RANGE_CELLS : entries < MOST_ENTRIES ? entries : MOST_ENTRIES;
    if (is_dense) {
        counter->dense = calloc(cells, sizeof(double));
    } else {
        counter->met = calloc(counter->capacity, sizeof(uint64_t));
        counter->met_weights = calloc(has_weights ? counter->capacity : 1, sizeof(double));
        counter->range_ends = calloc(range_count(cells) + 1, sizeof(uint32_t));
    }
    counter->offsets = calloc(counter->capacity, sizeof(uint16_t));
    counter->amounts = calloc(is_dense || has_weights ? counter->capacity : 1, sizeof(double));
    if (counter->offsets == NULL || counter->amounts == NULL ||
        (counter->dense == NULL &&
         (counter->met == NULL || counter->met_weights == NULL || counter->range_ends == NULL))) {
        grid_counter_free(counter);
        return NULL;
    }
    return counter;
}

void grid_counter_free(grid_counter *counter)
{
    if (counter != NULL) {
        free(counter->dense);
        free(counter->met);
        free(counter->met_weights);
        free(counter->range_ends);
        free(counter->offsets);
        free(counter->amounts);
        free(counter);
    }
}

static void emit_entries(grid_counter *counter, mr_task *task, size_t range, size_t first,
                         size_t end)
{
    bool has_amounts = counter->dense != NULL || counter->has_weights;
    int64_t key = (int64_t)range;
    for (size_t count; first < end; first += count) {
        count = end - first < PAIR_ENTRIES ? end - first : PAIR_ENTRIES;
        counter->value[0] = (char)has_amounts;
        memcpy(counter->value + 1, counter->offsets + first, count * sizeof(uint16_t));
        size_t size = 1 + count * sizeof(uint16_t);
        if (has_amounts) {
            memcpy(counter->value + size, counter->amounts + first, count * sizeof(double));
            size += count * sizeof(double);
        }
        mr_emit(task, mr_bytes_of(&key, sizeof key), mr_bytes_of(counter->value, size));
    }
}

static void flush_dense(grid_counter *counter, mr_task *task)
{
    for (size_t start = 0; start < counter->cells; start += RANGE_CELLS) {
        size_t count = 0;
        for (size_t i = 0; i < RANGE_CELLS && start + i < counter->cells; i++) {
            counter->offsets[count] = (uint16_t)i;
            counter->amounts[count] = counter->dense[start + i];
            count += counter->dense[start + i] != 0;
            counter->dense[start + i] = 0;
        }
        emit_entries(counter, task, start / RANGE_CELLS, 0, count);
    }
}

/* A counting sort by range. */
static void flush_met(grid_counter *counter, mr_task *task)
{
    size_t ranges = range_count(counter->cells);
    uint32_t *ends = counter->range_ends;
    memset(ends, 0, (ranges + 1) * sizeof *ends);
    for (size_t i = 0; i < counter->met_count; i++) {
        ends[counter->met[i] / RANGE_CELLS + 1]++;
    }
    for (size_t range = 1; range < ranges; range++) {
        ends[range] += ends[range - 1];
    }
    for (size_t i = 0; i < counter->met_count; i++) {
        uint32_t place = ends[counter->met[i] / RANGE_CELLS]++;
        counter->offsets[place] = (uint16_t)(counter->met[i] % RANGE_CELLS);
        if (counter->has_weights) {
            counter->amounts[place] = counter->met_weights[i];
        }
    }
    for (size_t range = 0; range < ranges; range++) {
        emit_entries(counter, task, range, range > 0 ? ends[range - 1] : 0, ends[range]);
    }
    counter->met_count = 0;
}

void grid_counter_flush(grid_counter *counter, mr_task *task)
{
    (counter->dense != NULL ? flush_dense : flush_met)(counter, task);
}

void grid_counter_add(grid_counter *counter, mr_task *task, const int64_t *cells,
                      const double *weights, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cells[i] < 0) {
            continue;
        }
        if (counter->dense != NULL) {
            counter->dense[cells[i]] += counter->has_weights ? weights[i] : 1;
            continue;
        }
        if (counter->has_weights) {
            counter->met_weights[counter->met_count] = weights[i];
        }
        counter->met[counter->met_count++] = (uint64_t)cells[i];
        if (counter->met_count == counter->capacity) {
            flush_met(counter, task);
        }
    }
}

static void add_entries(double *sums, mr_bytes value)
{
    bool has_amounts = value.data[0] != 0;
    size_t count = (value.size - 1) / (sizeof(uint16_t) + has_amounts * sizeof(double));
    const char *offsets = value.data + 1;
    const char *amounts = offsets + count * sizeof(uint16_t);
    for (size_t i = 0; i < count; i++) {
        uint16_t offset;
        memcpy(&offset, offsets + i * sizeof offset, sizeof offset);
        sums[offset] +=
            has_amounts ? mr_as_double(mr_bytes_of(amounts + i * sizeof(double), 8)) : 1;
    }
}

void grid_reduce(mr_task *task, uint64_t cells, bool has_weights, mr_bytes key, mr_values *values)
{
    double *sums = calloc(RANGE_CELLS, sizeof *sums);
    if (sums == NULL) {
        mr_fail(task, "out of memory");
        return;
    }
    for (mr_bytes value; mr_next_value(values, &value);) {
        add_entries(sums, value);
    }
    uint64_t start = (uint64_t)mr_as_int(key) * RANGE_CELLS;
    for (size_t at = 0; at < RANGE_CELLS && start + at < cells; at += MR_TILE) {
        int64_t counts[MR_TILE];
        bool is_empty = true;
        for (size_t i = 0; i < MR_TILE; i++) {
            counts[i] = has_weights ? 0 : (int64_t)sums[at + i];
            is_empty = is_empty && sums[at + i] == 0;
        }
        const void *tile = has_weights ? (const void *)(sums + at) : counts;
        if (!is_empty) {
            mr_emit_tile(task, (start + at) / MR_TILE, &tile);
        }
    }
    free(sums);
}
