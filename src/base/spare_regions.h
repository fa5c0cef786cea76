/* Regions that one stage leaves for the next, which then need not wait for the kernel to clear
 * fresh pages. Any thread may call these. */
#ifndef BASE_SPARE_REGIONS_H
#define BASE_SPARE_REGIONS_H

#include "base/region.h"

/* A region is only used again for the same purpose, so it stays within that share of memory. */
enum {
    SPARE_MAP_OUTPUT,
    SPARE_RECEIVE_BUFFER,
    SPARE_DENSE_TOTALS,
    SPARE_DENSE_FLAGS,
    SPARE_STAGE_OUTPUT /* plus the stage's number */
};

/* How much resident memory the spares may hold; 0 at first. Frees those beyond it. */
void spare_regions_set_limit(size_t limit);

/* As region_ensure, but the region may hold what its last user left there. */
bool region_reuse(region *memory, uint32_t purpose, size_t size, failure *why);

/* As region_free. What follows the first `used` bytes may be lost. */
void region_recycle(region *memory, uint32_t purpose, size_t used);

#endif
