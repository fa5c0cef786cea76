#include "combine/rehash.h"

#include "base/array.h"
#include "base/buffer.h"

enum {
    STRETCH = 256
};

void rehash_into(slot *to, size_t capacity, const slot *from, size_t old_capacity)
{
    unsigned shift = shift_for(capacity);
    for (const slot *item = from; item < from + old_capacity; item++) {
        if (item->tail != 0) {
            size_t place = slot_hash(item) >> shift;
            while (to[place].tail != 0) {
                place = (place + 1) & (capacity - 1);
            }
            to[place] = *item;
        }
    }
}

/* A key must not probe past one that is yet to move, which would leave a gap in its chain. */
static bool place_above(slot *slots, size_t unmoved, size_t capacity, const slot *item)
{
    size_t place = slot_hash(item) >> shift_for(capacity);
    for (; place >= unmoved && place < capacity; place++) {
        if (slots[place].tail == 0) {
            slots[place] = *item;
            return true;
        }
    }
    return false;
}

/* Stretches go from the top down, since homes move up. Within one, keys keep their order: those
 * that came first are the frequent ones, and must stay at home. A few near the ends go last. */
bool rehash_in_place(slot *slots, size_t capacity, size_t old_capacity, failure *why)
{
    buffer waiting = {0};
    for (size_t unmoved = old_capacity; unmoved > 0;) {
        slot lifted[STRETCH];
        size_t length = min_u64(STRETCH, unmoved);
        size_t count = 0;
        unmoved -= length;
        for (slot *item = slots + unmoved; item < slots + unmoved + length; item++) {
            lifted[count] = *item;
            count += item->tail != 0;
            item->tail = 0;
        }
        for (size_t i = 0; i < count; i++) {
            if (!place_above(slots, unmoved, capacity, &lifted[i])) {
                buffer_append(&waiting, &lifted[i], sizeof(slot));
            }
        }
    }
    bool ok = buffer_check(&waiting, why);
    if (ok && waiting.size > 0) {
        rehash_into(slots, capacity, (const slot *)(void *)waiting.data,
                    waiting.size / sizeof(slot));
    }
    buffer_free(&waiting);
    return ok;
}
