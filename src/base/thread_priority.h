/* A thread that sleeps nearly always, and that others wait for when it wakes. */
#ifndef BASE_THREAD_PRIORITY_H
#define BASE_THREAD_PRIORITY_H

#include <stdbool.h>

/* Asks that the calling thread get short turns, soon after it wakes, on a core that it shares; or
 * takes that back. Its share of the core stays the same. Only Linux from 6.12 on listens. */
void thread_set_low_latency(bool wakeful);

#endif
