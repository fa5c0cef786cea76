/* What `reduce` computes, as its options and its input settle it. */
#ifndef JOBS_ARRAY_REDUCTION_H
#define JOBS_ARRAY_REDUCTION_H

#include "array/statistics.h"
#include "array/time_groups.h"

enum {
    MOST_AXES = 32, /* as in HDF5 */
    MOST_FUNCTIONS = 6,
    MOST_ATTRIBUTES = 4
};

/* Starts zeroed, and must not move. */
typedef struct reduction {
    unsigned axes;
    bool is_reduced[MOST_AXES];
    uint64_t cell_strides[MOST_AXES]; /* in the result; along `groups.axis`, from group to group */
    uint64_t cells;
    time_groups groups; /* unused if `of_step` is NULL */
    bool has_weights;
    bool weighs_by_latitude; /* the weights are the cosines of dataset 1 */

    cell_function functions[MOST_FUNCTIONS];
    size_t function_count;
    const statistic *statistics[MOST_FUNCTIONS]; /* that the functions need, each once */
    size_t statistic_count;
    size_t state_size; /* of all these, for one cell */

    /* What the result's description points to. */
    const char *dimension_names[MOST_AXES];
    uint64_t shape[MOST_AXES];
    mr_variable *coordinates;
    char *names[MOST_FUNCTIONS];
    mr_attribute attributes[MOST_FUNCTIONS][MOST_ATTRIBUTES];
    char *sum_units;
} reduction;

/* From setup: checks the options, and asks for the datasets. */
void reduction_set_up(mr_job *job);

/* From bind: also declares the result. False once it has refused or failed the job. */
bool reduction_bind(reduction *plan, mr_job *job);
void reduction_free(reduction *plan);

#endif
