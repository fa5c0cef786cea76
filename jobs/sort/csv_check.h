/* -t splits a line at every separator, which is wrong for one inside a quoted field of CSV. */
#ifndef JOBS_SORT_CSV_CHECK_H
#define JOBS_SORT_CSV_CHECK_H

#include "sort/key.h"

/* Refuses the job if a quoted field goes on past the line's end, or moves or cuts a key. */
void sort_check_csv_line(mr_task *task, const sort_key *keys, size_t key_count, char separator,
                         mr_bytes line);

#endif
