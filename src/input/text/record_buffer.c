#include "input/text/record_buffer.h"

#include "input/codec/codec.h"

enum {
    ROOM = READ_SIZE + 1,
    SMALL_READS_BEFORE_FREEING = 32,
    SMALL_REST = 1024 * 1024 /* what is never touched costs nothing */
};

bool record_buffer_shift(record_buffer *held, size_t used, size_t most, failure *why)
{
    size_t rest = held->size - used;
    char *start = buffer_reserve(&held->small, SMALL_REST + ROOM);
    if (start == NULL) {
        return fail_memory(why);
    }
    if (rest > SMALL_REST) {
        if (!region_ensure(&held->large, most + ROOM, why)) {
            return false;
        }
        start = held->large.data;
    }
    if (rest > 0 && start != held->data + used) {
        memmove(start, held->data + used, rest);
    }
    /* Where large records follow each other, fresh pages for each would be slow. */
    held->small_reads = rest > SMALL_REST ? 0 : held->small_reads + 1;
    if (held->small_reads == SMALL_READS_BEFORE_FREEING) {
        region_free(&held->large);
    }
    held->data = start;
    held->size = rest;
    return true;
}

void record_buffer_clear(record_buffer *held)
{
    region_free(&held->large);
    held->data = NULL;
    held->size = 0;
}

void record_buffer_free(record_buffer *held)
{
    record_buffer_clear(held);
    buffer_free(&held->small);
}
