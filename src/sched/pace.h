/* How long tasks usually take, and so which of them are clearly late. */
#ifndef SCHED_PACE_H
#define SCHED_PACE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PACE_WINDOW = 15
};

/* The latest tasks of one kind. Starts zeroed. */
typedef struct pace {
    double seconds[PACE_WINDOW];
    double seconds_per_byte[PACE_WINDOW];
    uint64_t count;
    double usual_seconds;
    double usual_seconds_per_byte;
} pace;

/* One rank's unbroken run of slow tasks. Starts zeroed. */
typedef struct lag {
    uint32_t tasks;
    double seconds;
    double factor; /* of the latest, over the usual time */
} lag;

void pace_record(pace *usual, lag *rank, double seconds, uint64_t bytes);

/* How long a task may take on a healthy rank. */
double pace_time_limit(const pace *usual, uint64_t bytes);

bool lag_is_significant(const lag *rank);

/* Nothing is late until some task has ended to compare it with. */
bool pace_is_late(const pace *usual, const lag *rank, double elapsed, uint64_t bytes);

#endif
