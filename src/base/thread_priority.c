#include "base/thread_priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_SLICE_NANOSECONDS = 100 * 1000
};

/* The kernel's struct sched_attr, which glibc declares only from 2.41 on. */
typedef struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime;
    uint64_t deadline;
    uint64_t period;
} scheduling;

void thread_set_low_latency(bool enable)
{
    scheduling attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = enable ? SHORTEST_SLICE_NANOSECONDS : 0;
        syscall(SYS_sched_setattr, 0, &attributes, 0); /* a hint, so failure is harmless */
    }
}
