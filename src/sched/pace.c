#include "sched/pace.h"

#include <math.h>

#include "base/array.h"

#define LATE_FACTOR 3.0
/* A busy machine delays a healthy task by less than this. */
#define LATE_SECONDS 1.5
#define LAG_FACTOR 4.0
#define LAG_SECONDS 0.3

enum {
    LAG_TASKS = 2
};

static double lower_median(const double *values, uint64_t count)
{
    double sorted[PACE_WINDOW] = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t place = i;
        for (; place > 0 && sorted[place - 1] > values[i]; place--) {
            sorted[place] = sorted[place - 1];
        }
        sorted[place] = values[i];
    }
    return sorted[count > 0 ? (count - 1) / 2 : 0];
}

/* Tasks cost by the byte or by the task, and nothing says which: this is the larger guess. */
static double pace_expect(const pace *usual, uint64_t bytes)
{
    return fmax(usual->usual_seconds, usual->usual_seconds_per_byte * (double)bytes);
}

double pace_time_limit(const pace *usual, uint64_t bytes)
{
    return fmax(LATE_SECONDS, LATE_FACTOR * pace_expect(usual, bytes));
}

void pace_record(pace *usual, lag *rank, double seconds, uint64_t bytes)
{
    double expected = pace_expect(usual, bytes);
    if (expected > 0 && seconds > LAG_FACTOR * expected) {
        *rank = (lag){rank->tasks + 1, rank->seconds + seconds, seconds / expected};
    } else {
        *rank = (lag){0};
    }
    uint64_t slot = usual->count++ % PACE_WINDOW;
    usual->seconds[slot] = seconds;
    usual->seconds_per_byte[slot] = seconds / (double)max_u64(bytes, 1);
    uint64_t known = min_u64(usual->count, PACE_WINDOW);
    usual->usual_seconds = lower_median(usual->seconds, known);
    usual->usual_seconds_per_byte = lower_median(usual->seconds_per_byte, known);
}

bool lag_is_significant(const lag *rank)
{
    return rank->tasks >= LAG_TASKS && rank->seconds >= LAG_SECONDS;
}

bool pace_is_late(const pace *usual, const lag *rank, double elapsed, uint64_t bytes)
{
    return usual->count > 0 && elapsed > (lag_is_significant(rank) ? pace_expect(usual, bytes)
                                                                   : pace_time_limit(usual, bytes));
}
