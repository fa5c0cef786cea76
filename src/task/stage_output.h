/* Where one stage's rows wait for later ones. They stay on the rank that made them, in memory and
 * then in scratch; or, to outlast it, they go to a file that any rank can read; or both. */
#ifndef TASK_STAGE_OUTPUT_H
#define TASK_STAGE_OUTPUT_H

#include <stdatomic.h>

#include "record/codec.h"
#include "result/part.h"
#include "sort/scratch.h"
#include "sort/source.h"

/* For the compute thread alone. */
typedef struct stage_output stage_output;

stage_output *stage_output_new(size_t memory, const char *scratch_folder, failure *why);
void stage_output_free(stage_output *rows);

/* Its memory is also taken from `*pool`, where it leaves at least `reserve` for others. The
 * next rows of the same stage get its pages. */
void stage_output_share_memory(stage_output *rows, uint32_t stage, atomic_size_t *pool,
                               size_t reserve);

/* It also holds the partitions that it writes to files or reads from them, except in a child. */
void stage_output_hold_files(stage_output *rows);

/* With a `path` the rows go there. */
bool stage_output_begin(stage_output *rows, uint32_t partition, const char *path, failure *why);

/* A record_sink, whose context is the stage output. */
bool stage_output_add(void *context, mr_bytes key, mr_bytes value, failure *why);

/* Gives the rows' count and size, and how many bytes went to scratch. A file is not synced. */
bool stage_output_end(stage_output *rows, part_summary *summary, uint64_t *spilled, failure *why);
void stage_output_abandon(stage_output *rows);

/* Where a partition is. The path is "" if only its rank holds it. */
typedef struct stage_partition {
    uint32_t number;
    const char *path;
    part_summary summary;
} stage_partition;

/* It must not move while it is open. */
typedef struct stage_reader {
    const char *next; /* of the rows in memory, which come first */
    const char *end;
    scratch file;
    record_source *source;
    size_t taken; /* of the source's batch */
} stage_reader;

/* `rows` may be NULL for a file. Close it even if this fails. */
bool stage_reader_open(stage_reader *reader, stage_output *rows, const stage_partition *wanted,
                       failure *why);

/* False at the end, and on a failure. */
bool stage_reader_next(stage_reader *reader, record *row, failure *why);
void stage_reader_close(stage_reader *reader);

/* Stops when the sink returns false, which is no failure. */
bool stage_output_send(stage_output *rows, const stage_partition *wanted, record_sink sink,
                       failure *why);

/* Reads a partition's file to its end. */
bool stage_output_verify_file(const char *path, const part_summary *summary, failure *why);

#endif
