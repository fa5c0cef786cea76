#include "base/region.h"

#include <sys/mman.h>

#include "base/array.h"
#include "base/quantity.h"

#define HUGE_PAGE (2 * MIB)
#define SMALL_STEP (64 * KIB)

bool region_ensure(region *memory, size_t size, failure *why)
{
    if (memory->data != NULL && size <= memory->size) {
        return true;
    }
    region_free(memory);
    bool huge = size >= HUGE_PAGE;
    size_t step = huge ? HUGE_PAGE : SMALL_STEP;
    size = divide_up(max_u64(size, 1), step) * step;
    size_t slack = huge ? HUGE_PAGE : 0;
    char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return fail_errno(why, "cannot get %s of memory (try a smaller --memory)",
                          quantity_show_size(size).text);
    }
    if (huge) {
        size_t before = -(uintptr_t)start % HUGE_PAGE;
        if (before > 0) {
            munmap(start, before);
        }
        start += before;
        munmap(start + size, slack - before);
        madvise(start, size, MADV_HUGEPAGE); /* only advice: small pages work too */
    }
    *memory = (region){.data = start, .size = size};
    return true;
}

void region_free(region *memory)
{
    if (memory->data != NULL) {
        munmap(memory->data, memory->size);
    }
    *memory = (region){0};
}

void region_abandon(region *memory)
{
    if (memory->data != NULL) {
        madvise(memory->data, memory->size, MADV_DONTNEED);
    }
    *memory = (region){0};
}
