/* Makes the operations of an aggregate from those on one number. They are inlined into loops over
 * the rows of a column and the elements of a vector. */
#ifndef COMBINE_ELEMENTWISE_H
#define COMBINE_ELEMENTWISE_H

#include "combine/aggregate.h"
#include "combine/function.h"

typedef enum finished {
    FINISHED_VALUE,
    FINISHED_NULL,
    FINISHED_OVERFLOW
} finished;

/* What the operations on a number need to know of their aggregate. Numbers go as their bits. */
typedef struct number_use {
    mr_aggregate function;
    mr_type type;
} number_use;

typedef void add_number_fn(number_use use, void *state, uint64_t number);
typedef char *pack_number_fn(const void *state, char *out);
typedef const char *merge_number_fn(void *state, const char *in, const char *end);
typedef finished finish_number_fn(number_use use, const void *state, uint64_t *number);

static inline number_use use_of(const aggregate_column *self)
{
    return (number_use){self->function, self->input.type};
}

static ALWAYS_INLINE void update_each(const aggregate_column *self, const state_update *rows,
                                      size_t size, add_number_fn *add)
{
    const number_use use = use_of(self);
    const state_update in = *rows;
    const size_t offset = self->offset;
    const size_t length = self->length;
    const bool skips_nan = self->skips_nan;
    if (length == 1 && in.column.validity == NULL && !skips_nan) {
        for (size_t i = 0; i < in.count; i++) {
            add(use, in.states[i] + offset, load_u64(in.numbers + i * sizeof(uint64_t)));
        }
        return;
    }
    for (size_t i = 0; i < in.count; i++) {
        char *state = in.states[i] + offset;
        size_t end = mr_is_null(&in.column, in.first + i) ? 0 : (i + 1) * length;
        for (size_t at = i * length; at < end; at++, state += size) {
            uint64_t number = load_u64(in.numbers + at * sizeof number);
            if (!skips_nan || !isnan(bits_to_double(number))) {
                add(use, state, number);
            }
        }
    }
}

static ALWAYS_INLINE char *pack_each(size_t length, const char *state, char *out, size_t size,
                                     pack_number_fn *pack)
{
    for (size_t i = 0; i < length; i++) {
        out = pack(state + i * size, out);
    }
    return out;
}

static ALWAYS_INLINE const char *merge_each(size_t length, char *state, const char *in,
                                            const char *end, size_t size, merge_number_fn *merge)
{
    for (size_t i = 0; in != NULL && i < length; i++) {
        in = merge(state + i * size, in, end);
    }
    return in;
}

static ALWAYS_INLINE bool finish_each(const aggregate_column *self, char *const *states,
                                      size_t count, mr_builder *builder, size_t column, size_t size,
                                      finish_number_fn *finish, failure *why)
{
    const number_use use = use_of(self);
    const size_t width = field_width(&self->result) / self->length;
    const size_t first = builder->columns[column].rows;
    char *out = builder_extend(builder, column, count);
    for (size_t i = 0; out != NULL && i < count; i++) {
        const char *state = states[i] + self->offset;
        for (size_t j = 0; j < self->length; j++, state += size, out += width) {
            uint64_t number = self->skips_nan ? double_to_bits(NAN) : 0;
            finished outcome = finish(use, state, &number);
            if (outcome == FINISHED_OVERFLOW) {
                return refuse(why, "the sum of %s for one key does not fit in a 64-bit integer",
                              self->input.name);
            }
            if (outcome == FINISHED_NULL && !self->skips_nan) {
                builder_set_null(builder, column, first + i);
            }
            memcpy(out, &number, sizeof number); /* there is room past a narrower one */
        }
    }
    return true;
}

/* Defines the state_operations NAME. Packed, a state may be four bytes larger than its type. */
#define DEFINE_ELEMENTWISE(name, state_type, add, pack, merge, finish)                             \
    static void name##_update(const aggregate_column *self, const state_update *rows)              \
    {                                                                                              \
        update_each(self, rows, sizeof(state_type), add);                                          \
    }                                                                                              \
    static char *name##_pack(const aggregate_column *self, const char *state, char *out)           \
    {                                                                                              \
        return pack_each(self->length, state, out, sizeof(state_type), pack);                      \
    }                                                                                              \
    static const char *name##_merge(const aggregate_column *self, char *state, const char *in,     \
                                    const char *end, value_pool *pool)                             \
    {                                                                                              \
        (void)pool;                                                                                \
        return merge_each(self->length, state, in, end, sizeof(state_type), merge);                \
    }                                                                                              \
    static bool name##_finish(const aggregate_column *self, char *const *states, size_t count,     \
                              mr_builder *builder, size_t column, failure *why)                    \
    {                                                                                              \
        return finish_each(self, states, count, builder, column, sizeof(state_type), finish, why); \
    }                                                                                              \
    const state_operations name = {                                                                \
        sizeof(state_type), sizeof(state_type) + 4, false,        name##_update,                   \
        name##_pack,        name##_merge,           name##_finish}

#endif
