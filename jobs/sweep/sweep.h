/* What the files of the sweep share. */
#ifndef JOBS_SWEEP_SWEEP_H
#define JOBS_SWEEP_SWEEP_H

#include "sweep/grid.h"
#include "sweep/journal.h"
#include "sweep/row_index.h"

typedef struct sweep_state {
    const char **words; /* of the command */
    size_t word_count;
    grid_axis *axes;
    size_t axis_count;
    bool has_table;
    bool has_header;
    bool keeps_going;
    bool extends;
    const char *named_checkpoint; /* NULL for the default one */
    int64_t attempts;
    double timeout; /* or 0 */

    /* Rank 0 lists the points once, since their table may be edited while they run. */
    FILE *points; /* each one's size as a size_t, and its encoding */
    job_buffer first_point;
    size_t first_point_size;
    bool *is_text; /* for each parameter */

    journal_writer journal;
} sweep_state;

#define MOST_POINTS 100000000

/* points.c: every row of --params with every combination of the grid, whose last axis changes
 * fastest. Refuses bad names. */
bool sweep_list_points(mr_task *task, sweep_state *sweep);

/* plan.c */
void sweep_plan(mr_task *task);

/* run.c: the work is the version, with its NUL, and an encoded point. */
void sweep_run(mr_task *task, mr_bytes work);

/* table.c: writes the first `kept` rows of the index unless they were taken, then the indexed_rows
 * in `chosen`. */
void sweep_write_table(mr_task *task, member_list parameters, row_index *index, uint64_t kept,
                       FILE *chosen);

#endif
