/* Describing an array: its dimensions, attributes and coordinates. */
#ifndef RECORD_VARIABLE_H
#define RECORD_VARIABLE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "record/element.h"

enum {
    MOST_DIMENSIONS = 32 /* as in HDF5 */
};

static inline uint64_t shape_volume(unsigned dimensions, const uint64_t *shape)
{
    uint64_t product = 1;
    for (unsigned i = 0; i < dimensions; i++) {
        product *= shape[i];
    }
    return product;
}

/* These give NULL if there is none. */
const mr_attribute *attribute_named(const mr_attribute *attributes, size_t count, const char *name);
const char *attribute_text(const mr_attribute *attribute);

/* The axis of the dimension that has this name, or -1. */
int variable_find_dimension(const mr_variable *variable, const char *name);

/* Spaces around them do not count, nor how degrees north or east are spelled. NULL is no units. */
bool units_are_same(const char *a, const char *b);

/* With its coordinates. Numbers keep this machine's byte order. */
void variable_encode(const mr_variable *variable, buffer *out);

/* All that it points to is in `memory`. Check that and the cursor before using it. */
mr_variable variable_decode(cursor *in, arena *memory);

bool variable_copy(const mr_variable *variable, arena *memory, mr_variable *copy, failure *why);

#endif
