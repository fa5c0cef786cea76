/* The groups of `reduce --by`: time steps with the same month, year and so on. */
#ifndef JOBS_ARRAY_TIME_GROUPS_H
#define JOBS_ARRAY_TIME_GROUPS_H

#include <millrace/millrace.h>

/* Starts zeroed, and must not move. */
typedef struct time_groups {
    unsigned axis;
    uint32_t *of_step;
    mr_variable labels; /* the coordinate of the groups that occur, in xarray's order */
    uint64_t count;
    int64_t *numbers;
    const char *seasons[4];
} time_groups;

/* `by` is such as "time.month". False once it has refused or failed the job. */
bool time_groups_find(time_groups *groups, mr_job *job, const mr_variable *input, const char *by);
void time_groups_free(time_groups *groups);

#endif
