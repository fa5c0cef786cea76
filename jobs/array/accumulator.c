#include "array/accumulator.h"

#include <math.h>
#include <stdlib.h>

enum {
    BUCKET_BITS = 12,
    LEAST_ROW = 16, /* worth a pair of its own */
    /* States of this size stay in the CPU's cache while many time steps are added to them. */
    SLAB_BYTES = 256 * 1024,
    /* See leave_group. */
    SMALL_STATES = 1 << 20,
    ENOUGH_PER_CELL = 16,
    MOST_MEMORY = 256 << 20
};

/* A part of the block. */
typedef struct box {
    uint64_t start[MOST_AXES];
    uint64_t shape[MOST_AXES];
} box;

/* The states of the cells that a box reaches. Later boxes that reach the same cells add to it. In
 * memory it is followed by its shape, which is 1 along reduced axes, and each statistic's states.
 */
typedef struct slab {
    struct slab *next_in_bucket;
    uint64_t first_cell;
    size_t cells;
    size_t size; /* with all that follows */
} slab;

struct accumulator {
    const reduction *plan;
    size_t shape_size; /* in a slab, padded to align the states */
    char *slabs;
    size_t used;
    size_t capacity;
    uint64_t added; /* elements, to the slabs that are held */
    uint32_t group; /* of the latest time step */
    slab *buckets[1 << BUCKET_BITS];

    mr_task *task;
    const mr_array *block;
    const mr_array *weights; /* or NULL */
    double values[RUN_MOST];
    double run_weights[RUN_MOST];
    double latitudes[RUN_MOST]; /* whose cosines are in `cosines` */
    double cosines[RUN_MOST];
    char value[sizeof(tile_range) + MOST_FUNCTIONS * (1 + (size_t)MR_TILE * STATE_MOST)];
};

static size_t capacity_for(size_t memory)
{
    size_t capacity = memory < MOST_MEMORY ? memory : MOST_MEMORY;
    return capacity > 2 * (size_t)SLAB_BYTES ? capacity : 2 * (size_t)SLAB_BYTES;
}

/* The most cells whose states surely fit, with the slabs' headers. */
static uint64_t cells_within(const reduction *plan, size_t capacity)
{
    return capacity / 8 * 7 / plan->state_size;
}

bool accumulator_needs_series(const reduction *plan, size_t memory)
{
    uint64_t groups =
        plan->groups.of_step != NULL && plan->groups.count > 0 ? plan->groups.count : 1;
    return plan->is_reduced[0] && plan->cells / groups > cells_within(plan, capacity_for(memory));
}

accumulator *accumulator_new(const reduction *plan, size_t memory)
{
    accumulator *self = calloc(1, sizeof *self);
    if (self == NULL) {
        return NULL;
    }
    self->plan = plan;
    self->shape_size = (plan->axes + plan->axes % 2) * sizeof(uint64_t);
    self->capacity = capacity_for(memory);
    self->slabs = malloc(self->capacity);
    for (size_t i = 0; i < RUN_MOST; i++) {
        self->cosines[i] = 1;
    }
    if (self->slabs == NULL) {
        free(self);
        return NULL;
    }
    return self;
}

void accumulator_free(accumulator *self)
{
    if (self != NULL) {
        free(self->slabs);
        free(self);
    }
}

static uint64_t *shape_of(slab *held)
{
    return (uint64_t *)(held + 1);
}

static char *states_of(const accumulator *self, slab *held)
{
    return (char *)(held + 1) + self->shape_size;
}

/* Steps to the next index in the first `axes` axes, the last of them fastest. False at the end. */
static bool advance(uint64_t *index, const uint64_t *shape, unsigned axes)
{
    while (axes-- > 0) {
        if (++index[axes] < shape[axes]) {
            return true;
        }
        index[axes] = 0;
    }
    return false;
}

/* As many of `count` cells as lie in the first one's tile. */
static tile_range range_from(uint64_t cell, size_t count, bool has_states)
{
    size_t first = cell % MR_TILE;
    return (tile_range){.first = (uint16_t)first,
                        .count = (uint16_t)(count < MR_TILE - first ? count : MR_TILE - first),
                        .has_states = has_states};
}

static void emit_value(accumulator *self, uint64_t cell, tile_range range, size_t size)
{
    int64_t tile = (int64_t)(cell / MR_TILE);
    memcpy(self->value, &range, sizeof range);
    mr_emit(self->task, mr_bytes_of(&tile, sizeof tile), mr_bytes_of(self->value, size));
}

/* Emits `count` states, from number `from` on, which belong to consecutive cells. */
static void emit_states(accumulator *self, slab *held, size_t from, uint64_t cell, size_t count)
{
    const reduction *plan = self->plan;
    while (count > 0) {
        tile_range range = range_from(cell, count, true);
        size_t size = sizeof range;
        const char *states = states_of(self, held);
        for (size_t i = 0; i < plan->statistic_count; i++) {
            size_t width = plan->statistics[i]->size;
            size +=
                plan->statistics[i]->pack(states + from * width, range.count, self->value + size);
            states += held->cells * width;
        }
        emit_value(self, cell, range, size);
        from += range.count;
        cell += range.count;
        count -= range.count;
    }
}

static void emit_slab(accumulator *self, slab *held)
{
    const uint64_t *strides = self->plan->cell_strides;
    const uint64_t *shape = shape_of(held);
    unsigned outer = self->plan->axes;
    size_t length = 1;
    for (; outer > 0 && (shape[outer - 1] == 1 || strides[outer - 1] == length); outer--) {
        length *= shape[outer - 1];
    }
    uint64_t index[MOST_AXES] = {0};
    size_t from = 0;
    do {
        uint64_t cell = held->first_cell;
        for (unsigned axis = 0; axis < outer; axis++) {
            cell += index[axis] * strides[axis];
        }
        emit_states(self, held, from, cell, length);
        from += length;
    } while (advance(index, shape, outer));
}

void accumulator_flush(accumulator *self, mr_task *task)
{
    self->task = task;
    for (size_t at = 0; at < self->used && !mr_should_stop(task);) {
        slab *held = (slab *)(self->slabs + at);
        emit_slab(self, held);
        at += held->size;
    }
    self->used = 0;
    self->added = 0;
    memset((void *)self->buckets, 0, sizeof self->buckets);
}

static slab *find_slab(accumulator *self, uint64_t first_cell, const uint64_t *shape, size_t cells)
{
    const reduction *plan = self->plan;
    slab **bucket = &self->buckets[first_cell * UINT64_C(0x9E3779B97F4A7C15) >> (64 - BUCKET_BITS)];
    for (slab *held = *bucket; held != NULL; held = held->next_in_bucket) {
        if (held->first_cell == first_cell &&
            memcmp(shape_of(held), shape, plan->axes * sizeof *shape) == 0) {
            return held;
        }
    }
    size_t size = sizeof(slab) + self->shape_size + cells * plan->state_size;
    if (size > self->capacity - self->used) {
        accumulator_flush(self, self->task);
    }
    slab *made = (slab *)(self->slabs + self->used);
    self->used += size;
    *made = (slab){*bucket, first_cell, cells, size};
    *bucket = made;
    memcpy(shape_of(made), shape, plan->axes * sizeof *shape);
    char *states = states_of(self, made);
    for (size_t i = 0; i < plan->statistic_count; i++) {
        statistic_clear(plan->statistics[i], states, cells);
        states += cells * plan->statistics[i]->size;
    }
    return made;
}

/* Latitudes repeat along a row, or from row to row, so few cosines are ever computed. */
static void take_cosines(accumulator *self, size_t count)
{
    double *weights = self->run_weights;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] != self->latitudes[i]) {
            bool repeats = i > 0 && weights[i] == self->latitudes[i - 1];
            self->cosines[i] = repeats ? self->cosines[i - 1] : cos(weights[i] * (M_PI / 180));
            self->latitudes[i] = weights[i];
        }
        weights[i] = self->cosines[i];
    }
}

static const double *load_weights(accumulator *self, size_t first, size_t count)
{
    double *weights = self->run_weights;
    if (mr_array_broadcast(self->weights, self->block, first, weights, count) != count) {
        mr_refuse(self->task, "the weights in %s have a dimension that the variable lacks",
                  mr_path(self->task));
    }
    if (self->plan->weighs_by_latitude) {
        take_cosines(self, count);
    }
    for (size_t i = 0; i < count; i++) {
        weights[i] = isnan(weights[i]) ? 0 : weights[i];
    }
    return weights;
}

/* Adds `count` elements from `first` on, to the slab's cell `cell` or to one cell each from there.
 */
static void add_elements(accumulator *self, slab *held, size_t cell, bool to_one_cell, size_t first,
                         size_t count)
{
    const reduction *plan = self->plan;
    const mr_array *block = self->block;
    self->added += count;
    for (size_t done = 0; done < count; done += RUN_MOST) {
        element_run run = {block, first + done, count - done < RUN_MOST ? count - done : RUN_MOST,
                           self->values, NULL};
        if (block->element == MR_F64) {
            run.values = (const double *)block->data + run.first;
        } else {
            mr_array_doubles(block, run.first, self->values, run.count);
        }
        if (self->weights != NULL) {
            run.weights = load_weights(self, run.first, run.count);
        }
        char *states = states_of(self, held);
        for (size_t i = 0; i < plan->statistic_count; i++) {
            const statistic *kind = plan->statistics[i];
            if (to_one_cell) {
                kind->add_all(states + cell * kind->size, &run);
            } else {
                kind->add_each(states + (cell + done) * kind->size, &run);
            }
            states += held->cells * kind->size;
        }
    }
}

/* Walks the box in the longest runs that lie side by side, and are all reduced or all kept. */
static void add_to_slab(accumulator *self, const box *part, slab *held)
{
    const reduction *plan = self->plan;
    const uint64_t *block_shape = self->block->shape;
    unsigned outer = plan->axes;
    size_t length = 1;
    bool to_one_cell = true;
    for (bool is_whole = true; outer > 0 && is_whole; outer--) {
        unsigned axis = outer - 1;
        if (part->shape[axis] > 1) {
            if (length > 1 && plan->is_reduced[axis] != to_one_cell) {
                break;
            }
            to_one_cell = plan->is_reduced[axis];
            length *= part->shape[axis];
        }
        is_whole = part->shape[axis] == block_shape[axis];
    }
    uint64_t index[MOST_AXES] = {0};
    do {
        size_t first = 0;
        size_t cell = 0;
        for (unsigned axis = 0; axis < plan->axes; axis++) {
            first = first * block_shape[axis] + part->start[axis] + index[axis];
            cell = plan->is_reduced[axis] ? cell : cell * part->shape[axis] + index[axis];
        }
        add_elements(self, held, cell, to_one_cell, first, length);
    } while (advance(index, part->shape, outer));
}

/* Emits the box's elements as they are, a row of its last axis at a time. */
static void emit_elements(accumulator *self, const box *part, uint64_t first_cell)
{
    const reduction *plan = self->plan;
    uint64_t index[MOST_AXES] = {0};
    do {
        size_t first = 0;
        uint64_t cell = first_cell;
        for (unsigned axis = 0; axis < plan->axes; axis++) {
            first = first * self->block->shape[axis] + part->start[axis] + index[axis];
            cell += plan->is_reduced[axis] ? 0 : index[axis] * plan->cell_strides[axis];
        }
        for (size_t done = 0, length = part->shape[plan->axes - 1]; done < length;) {
            tile_range range = range_from(cell + done, length - done, false);
            size_t size = range.count * sizeof(double);
            mr_array_doubles(self->block, first + done, self->values, range.count);
            memcpy(self->value + sizeof range, self->values, size);
            if (self->weights != NULL) {
                memcpy(self->value + sizeof range + size,
                       load_weights(self, first + done, range.count), size);
            }
            emit_value(self, cell + done, range, sizeof range + size * (1 + plan->has_weights));
            done += range.count;
        }
    } while (advance(index, part->shape, plan->axes - 1));
}

/* Where one time step's states exceed the memory, each would be emitted before the next step came.
 * So only the first cells have states, and the values of the others go to reduce if that is less.
 */
static bool prefers_elements(const accumulator *self, const box *part, uint64_t cell_in_group)
{
    const reduction *plan = self->plan;
    uint64_t size = sizeof(double) * (1 + plan->has_weights);
    for (unsigned axis = 0; axis < plan->axes; axis++) {
        size *= plan->is_reduced[axis] ? part->shape[axis] : 1;
    }
    return size < plan->state_size && cell_in_group >= cells_within(plan, self->capacity) &&
           !plan->is_reduced[plan->axes - 1] && part->shape[plan->axes - 1] >= LEAST_ROW &&
           self->block->element != MR_I64 && self->block->element != MR_U64;
}

/* Halves the box until its states fit in a slab. All its time steps are of the group whose cells
 * begin at `group_cell`. */
static void add_box(accumulator *self, box *part, uint64_t group_cell)
{
    const reduction *plan = self->plan;
    uint64_t shape[MOST_AXES];
    uint64_t first_cell = group_cell;
    size_t cells = 1;
    unsigned cut = 0;
    for (unsigned axis = plan->axes; axis-- > 0;) {
        shape[axis] = plan->is_reduced[axis] ? 1 : part->shape[axis];
        if (!plan->is_reduced[axis]) {
            first_cell += (self->block->start[axis] + part->start[axis]) * plan->cell_strides[axis];
        }
        cells *= shape[axis];
        cut = shape[axis] > 1 ? axis : cut;
    }
    if (cells <= 1 || cells * plan->state_size <= SLAB_BYTES) {
        if (prefers_elements(self, part, first_cell - group_cell)) {
            emit_elements(self, part, first_cell);
        } else {
            add_to_slab(self, part, find_slab(self, first_cell, shape, cells));
        }
        return;
    }
    uint64_t whole = part->shape[cut];
    part->shape[cut] = whole / 2;
    add_box(self, part, group_cell);
    part->start[cut] += whole / 2;
    part->shape[cut] = whole - whole / 2;
    add_box(self, part, group_cell);
    part->start[cut] -= whole / 2;
    part->shape[cut] = whole;
}

/* Holding states in case their group comes again saves little once each has taken many elements.
 * Emitting them lets the next group use the same memory, however long the split is. */
static void leave_group(accumulator *self)
{
    if (self->used > SMALL_STATES &&
        self->added / ENOUGH_PER_CELL >= self->used / self->plan->state_size) {
        accumulator_flush(self, self->task);
    }
}

void accumulator_add(accumulator *self, mr_task *task)
{
    const reduction *plan = self->plan;
    const mr_array *block = mr_block_array(task);
    if (block->count == 0) {
        return;
    }
    self->task = task;
    self->block = block;
    self->weights = plan->has_weights ? mr_block_array_at(task, 1) : NULL;
    box part = {0};
    for (unsigned axis = 0; axis < plan->axes; axis++) {
        part.shape[axis] = block->shape[axis];
    }
    if (plan->groups.of_step == NULL) {
        add_box(self, &part, 0);
        return;
    }
    unsigned axis = plan->groups.axis;
    const uint32_t *groups = plan->groups.of_step + block->start[axis];
    for (uint64_t step = 0, end = 0; step < block->shape[axis]; step = end) {
        while (end < block->shape[axis] && groups[end] == groups[step]) {
            end++;
        }
        if (groups[step] != self->group) {
            leave_group(self);
            self->group = groups[step];
        }
        part.start[axis] = step;
        part.shape[axis] = end - step;
        add_box(self, &part, groups[step] * plan->cell_strides[axis]);
    }
}
