/* A split that is one partition of the stage before. */
#ifndef TASK_ROW_SPLIT_H
#define TASK_ROW_SPLIT_H

#include "task/pass.h"

/* `path` is "" for rows in a rank's stage output. */
void row_split_encode(const char *path, const part_summary *summary, uint64_t first_row,
                      buffer *out);

/* As split_reader_read does for files. */
bool row_split_read(const pass *shared, uint32_t split, const split_request *request, failure *why);

/* For messages, whatever the pass reads. */
void pass_describe_split(const mr_job *stage, uint32_t split, mr_bytes encoded, char *text,
                         size_t size);

#endif
