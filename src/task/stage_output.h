/* Where one stage's rows wait for the next. They stay on the rank that made them, in memory and
 * then in scratch; or, to outlast it, they go to a file that any rank can read. */
#ifndef TASK_STAGE_OUTPUT_H
#define TASK_STAGE_OUTPUT_H

#include "record/codec.h"
#include "result/part.h"

/* For the compute thread alone. */
typedef struct stage_output stage_output;

stage_output *stage_output_new(size_t memory, const char *scratch_folder, failure *why);
void stage_output_free(stage_output *rows);

/* With a `path` the rows go there. */
bool stage_output_begin(stage_output *rows, uint32_t partition, const char *path, failure *why);

/* A record_sink, whose context is the stage output. */
bool stage_output_add(void *context, mr_bytes key, mr_bytes value, failure *why);

/* Gives the rows' count and size, and how many bytes went to scratch. A file is not synced. */
bool stage_output_end(stage_output *rows, part_summary *summary, uint64_t *spilled, failure *why);
void stage_output_abandon(stage_output *rows);

/* Both stop when the sink returns false, which is no failure of theirs. */
bool stage_output_read(const stage_output *rows, uint32_t partition, record_sink sink,
                       failure *why);
bool stage_output_read_file(const char *path, const part_summary *summary, record_sink sink,
                            failure *why);

/* Reads such a file to its end. */
bool stage_output_verify_file(const char *path, const part_summary *summary, failure *why);

#endif
