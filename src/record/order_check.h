/* Noticing keys that come out of order. */
#ifndef RECORD_ORDER_CHECK_H
#define RECORD_ORDER_CHECK_H

#include "base/buffer.h"
#include "base/copy.h"
#include "record/schema.h"

/* Starts zeroed; free `last_key` afterwards. */
typedef struct order_check {
    buffer last_key;
    bool started;
    bool broken;
} order_check;

/* Fails only without memory. */
static inline bool order_check_add(order_check *order, const result_schema *schema, mr_bytes key,
                                   failure *why)
{
    buffer *last = &order->last_key;
    order->broken |= order->started && schema_compare(schema, buffer_bytes(last), key) > 0;
    order->started = true;
    last->size = 0;
    if (key.size > last->capacity && buffer_reserve(last, key.size) == NULL) {
        return fail_memory(why);
    }
    copy_field(last->data, key.data, key.size);
    last->size = key.size;
    return true;
}

#endif
