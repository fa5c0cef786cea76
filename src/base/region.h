/* Large memory straight from the kernel: zeroed, on huge pages where there are any, resident only
 * once touched, and really given back when freed. */
#ifndef BASE_REGION_H
#define BASE_REGION_H

#include "base/failure.h"

/* Starts zeroed. */
typedef struct region {
    char *data;
    size_t size;
} region;

/* Makes the region at least `size` bytes. Its contents are lost if it has to grow. */
bool region_ensure(region *memory, size_t size, failure *why);

void region_free(region *memory);

/* Gives back the memory but keeps the addresses for ever, for a writer that cannot be stopped. */
void region_abandon(region *memory);

#endif
