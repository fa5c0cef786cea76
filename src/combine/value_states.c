/* Aggregates that keep one row's value, of any size: the least or greatest bytes, and the first or
 * last value in input order. */
#include "combine/function.h"

#include "base/varint.h"

typedef enum presence {
    NO_ROW,
    NULL_VALUE,
    SOME_VALUE /* packed, this plus the value's size */
} presence;

typedef struct value_state {
    kept_value value;
    uint64_t row;
    uint32_t split;
    presence has;
} value_state;

static inline bool is_better(mr_aggregate function, const value_state *state, mr_bytes value,
                             row_place place)
{
    if (function == MR_FIRST || function == MR_LAST) {
        bool is_earlier =
            place.split != state->split ? place.split < state->split : place.row < state->row;
        return state->has == NO_ROW || is_earlier == (function == MR_FIRST);
    }
    return value.data != NULL &&
           (state->has == NO_ROW ||
            (mr_compare(value, kept_bytes(&state->value)) < 0) == (function == MR_MIN));
}

static inline void offer(const aggregate_column *self, void *to, mr_bytes value, row_place place,
                         value_pool *pool)
{
    value_state *state = to;
    if (is_better(self->function, state, value, place)) {
        keep_value(&state->value, value, pool);
        state->row = place.row;
        state->split = place.split;
        state->has = value.data != NULL ? SOME_VALUE : NULL_VALUE;
    }
}

static void update(const aggregate_column *self, const state_update *rows)
{
    row_place place = rows->place;
    for (size_t i = 0; i < rows->count; i++, place.row++) {
        offer(self, rows->states[i] + self->offset,
              mr_value_at(&self->input, &rows->column, rows->first + i), place, rows->pool);
    }
}

static char *pack(const aggregate_column *self, const char *from, char *out)
{
    const value_state *state = (const void *)from;
    mr_bytes value = kept_bytes(&state->value);
    out = varint_write(out, state->has + value.size);
    if (self->operations == &value_by_place && state->has != NO_ROW) {
        out = varint_write(varint_write(out, state->split), state->row);
    }
    copy_field(out, value.data, value.size);
    return out + value.size;
}

static const char *merge(const aggregate_column *self, char *state, const char *in, const char *end,
                         value_pool *pool)
{
    uint64_t mark = NO_ROW;
    uint64_t split = 0;
    uint64_t row = 0;
    in = varint_read(in, end, &mark);
    if (in == NULL || mark == NO_ROW) {
        return in;
    }
    if (self->operations == &value_by_place && (in = varint_read(in, end, &split)) != NULL) {
        in = varint_read(in, end, &row);
    }
    mr_bytes value = mark != NULL_VALUE ? mr_bytes_of(in, mark - SOME_VALUE) : mr_no_value();
    if (in == NULL || value.size > (size_t)(end - in)) {
        return NULL;
    }
    offer(self, state, value, (row_place){(uint32_t)split, row}, pool);
    return in + value.size;
}

static bool finish(const aggregate_column *self, char *const *states, size_t count,
                   mr_builder *builder, size_t column, failure *why)
{
    (void)why;
    for (size_t i = 0; i < count; i++) {
        const value_state *state = (const void *)(states[i] + self->offset);
        mr_builder_add(builder, column,
                       state->has == SOME_VALUE ? kept_bytes(&state->value) : mr_no_value());
    }
    return true;
}

const state_operations extreme_bytes = {
    sizeof(value_state), VARINT_MAX_SIZE, true, update, pack, merge, finish};
const state_operations value_by_place = {
    sizeof(value_state), (size_t)3 * VARINT_MAX_SIZE, true, update, pack, merge, finish};
