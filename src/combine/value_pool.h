/* Memory for the values that states keep, such as the least text so far. It is freed all at once.
 */
#ifndef COMBINE_VALUE_POOL_H
#define COMBINE_VALUE_POOL_H

#include "base/copy.h"
#include "base/failure.h"

/* Starts zeroed. Running out of memory sets `failed`. */
typedef struct value_pool {
    struct pool_chunk *chunks;
    char *next;
    size_t left;
    size_t size; /* of all its chunks */
    bool failed;
} value_pool;

/* Starts zeroed. A value lies in `small` until a larger one has needed the pool. */
typedef struct kept_value {
    union {
        char small[sizeof(char *)];
        char *large;
    };
    uint32_t size;
    uint32_t capacity;
} kept_value;

void value_pool_clear(value_pool *pool);

/* For keep_value alone. */
bool value_pool_enlarge(value_pool *pool, kept_value *kept, size_t size);

static inline mr_bytes kept_bytes(const kept_value *kept)
{
    return mr_bytes_of(kept->capacity > 0 ? kept->large : kept->small, kept->size);
}

static inline void keep_value(kept_value *kept, mr_bytes value, value_pool *pool)
{
    if (value.size <= sizeof kept->small || value.size <= kept->capacity ||
        value_pool_enlarge(pool, kept, value.size)) {
        copy_field(kept->capacity > 0 ? kept->large : kept->small, value.data, value.size);
        kept->size = (uint32_t)value.size;
    }
}

#endif
