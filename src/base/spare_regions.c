#include "base/spare_regions.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/quantity.h"

#define HUGE_PAGE (2 * MIB)

enum {
    MOST_SPARES = 16
};

typedef struct spare {
    region memory;
    uint32_t purpose;
    size_t resident;
} spare;

static struct {
    pthread_mutex_t lock;
    _Atomic pid_t owner; /* a child might find the lock taken for ever, so it goes without */
    size_t limit;
    size_t resident;
    spare items[MOST_SPARES]; /* the oldest first */
    size_t count;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

static region take(size_t index)
{
    spare taken = spares.items[index];
    spares.resident -= taken.resident;
    spares.count--;
    memmove(spares.items + index, spares.items + index + 1, (spares.count - index) * sizeof taken);
    return taken.memory;
}

static void keep_at_most(size_t count, size_t resident)
{
    while (spares.count > count || spares.resident > resident) {
        region oldest = take(0);
        region_free(&oldest);
    }
}

void spare_regions_set_limit(size_t limit)
{
    pthread_mutex_lock(&spares.lock);
    spares.owner = getpid();
    spares.limit = limit;
    keep_at_most(MOST_SPARES, limit);
    pthread_mutex_unlock(&spares.lock);
}

bool region_reuse(region *memory, uint32_t purpose, size_t size, failure *why)
{
    if (memory->data == NULL && spares.owner == getpid()) {
        pthread_mutex_lock(&spares.lock);
        for (size_t after = spares.count; after > 0 && memory->data == NULL; after--) {
            if (spares.items[after - 1].purpose == purpose) {
                *memory = take(after - 1);
            }
        }
        pthread_mutex_unlock(&spares.lock);
    }
    return region_ensure(memory, size, why);
}

void region_recycle(region *memory, uint32_t purpose, size_t used)
{
    if (memory->data != NULL && spares.owner == getpid()) {
        size_t resident = min_u64(divide_up(max_u64(used, 1), HUGE_PAGE) * HUGE_PAGE, memory->size);
        pthread_mutex_lock(&spares.lock);
        if (resident <= spares.limit &&
            madvise(memory->data + resident, memory->size - resident, MADV_DONTNEED) == 0) {
            keep_at_most(MOST_SPARES - 1, spares.limit - resident);
            spares.items[spares.count++] = (spare){*memory, purpose, resident};
            spares.resident += resident;
            *memory = (region){0};
        }
        pthread_mutex_unlock(&spares.lock);
    }
    region_free(memory);
}
