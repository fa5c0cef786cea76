/* HDF5 may crash where an allocation fails. Under ulimit -v or -d, some address space is therefore
 * held back from the rest of the process, and freed for as long as HDF5 runs. */
#include "hdf5/memory_reserve.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/array.h"
#include "base/quantity.h"

#define HEADROOM (8 * MIB)
#define LEAST_HEADROOM (64 * KIB)

static bool is_limited;
static void *held;
static size_t held_size;

void h5_memory_reserve_release(void)
{
    if (held_size > 0) {
        munmap(held, held_size);
        held_size = 0;
    }
    errno = 0;
}

void h5_memory_reserve_hold(void)
{
    int earlier = errno;
    for (size_t size = HEADROOM; is_limited && held_size == 0 && size >= LEAST_HEADROOM;
         size /= 2) {
        held = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                    -1, 0);
        held_size = held != MAP_FAILED ? size : 0;
    }
    errno = earlier;
}

static bool fail_limit(failure *why)
{
    return failure_to_false(failure_set(
        why, MR_FAILED, ENOMEM, "no memory is left for HDF5 (raise ulimit -v, or lower --memory)"));
}

bool h5_memory_reserve_ensure(failure *why)
{
    struct rlimit limit;
    is_limited = (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) ||
                 (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY);
    h5_memory_reserve_release();
    h5_memory_reserve_hold();
    return !is_limited || held_size == HEADROOM || fail_limit(why);
}

bool h5_had_memory(failure *why)
{
    return !is_limited || errno != ENOMEM || fail_limit(why);
}
