/* Scheduling latency, for a thread that mostly sleeps and that other ranks wait for. */
#ifndef BASE_THREAD_PRIORITY_H
#define BASE_THREAD_PRIORITY_H

#include <stdbool.h>

/* Requests short time slices for the calling thread, so that it runs soon after it wakes on a busy
 * core. Its share of the core stays the same. It has an effect from Linux 6.12 on. */
void thread_set_low_latency(bool enable);

#endif
