/* What map, combine and reduce can call. Nothing here is collective.
 *
 * A task remembers its first error and ignores what is emitted after it, so callbacks need not
 * check each call. Bytes handed to a callback last until it returns; emitted bytes are copied. */
#ifndef MILLRACE_TASK_H
#define MILLRACE_TASK_H

#include <millrace/job.h>
#include <millrace/types.h>

MR_API void mr_emit(mr_task *task, mr_bytes key, mr_bytes value);
MR_API void mr_emit_int(mr_task *task, mr_bytes key, int64_t value);
MR_API void mr_emit_double(mr_task *task, mr_bytes key, double value);

/* Emits each span of `text` as a key with the same value: mr_emit_int, a batch at a time. */
MR_API void mr_emit_spans(mr_task *task, mr_bytes text, const mr_span *keys, size_t count,
                          int64_t value);

/* Gives the next value, which lasts until the next call; false after the last. */
MR_API bool mr_next_value(mr_values *values, mr_bytes *value);

/* The whole key that came with the latest value. It varies within a group: mr_job_set_grouping. */
MR_API mr_bytes mr_value_key(const mr_values *values);

typedef enum mr_shape {
    MR_LINES,         /* lines, each ending in one LF; a CR before it is already gone */
    MR_FIXED_RECORDS, /* records of the job's record size, end to end */
    MR_ONE_RECORD     /* one record without a terminator, as with --delimiter */
} mr_shape;

/* How the block that a block map was given holds its records. */
MR_API mr_shape mr_block_shape(const mr_task *task);

/* Takes the first record off `block`, whatever its shape; false when none is left. */
MR_API bool mr_next_record(mr_task *task, mr_bytes *block, mr_bytes *next);

/* In map: the path of the file that the input comes from. A block never spans two files. */
MR_API const char *mr_path(const mr_task *task);

/* In map and its hooks: the split's first file, and the share of that file as it is stored (for a
 * result, in rows). The split has the records that begin in the share, which may be none. */
MR_API const char *mr_split_path(const mr_task *task, uint64_t *start, uint64_t *size);

/* In a row map: the types of the result that the row comes from, and the job that made it. */
MR_API mr_type mr_row_key_type(const mr_task *task);
MR_API mr_type mr_row_value_type(const mr_task *task);
MR_API const char *mr_row_job(const mr_task *task);

/* Record numbers, for a block map in a job of MR_INPUT_ORDER. Map cannot know how many records
 * other splits hold, so a number has two parts. Map reports each block's records with
 * mr_pass_records, which returns how many of this file the split had passed before. Rewrite adds
 * mr_records_before: those of the same file in earlier splits. */
MR_API uint64_t mr_pass_records(mr_task *task, uint64_t count);
MR_API uint64_t mr_records_before(const mr_task *task);

/* Adds to a named counter. Each split and partition counts once, however often it ran. */
MR_API void mr_count(mr_task *task, const char *name, int64_t amount);

/* Shows a warning, unless one with the same `topic` was shown by any rank. */
MR_API void mr_warn(mr_task *task, const char *topic, const char *format, ...) MR_PRINTF(3, 4);

/* Fails this attempt. It is retried a few times before the job fails with this message. */
MR_API void mr_fail(mr_task *task, const char *format, ...) MR_PRINTF(2, 3);

/* Ends the job with MR_REFUSED and no retry: the input cannot be used. */
MR_API void mr_refuse(mr_task *task, const char *format, ...) MR_PRINTF(2, 3);

/* True once the attempt has failed or is no longer needed. A long callback should then return. */
MR_API bool mr_should_stop(const mr_task *task);

/* What mr_job_set_state was given. */
MR_API void *mr_state(const mr_task *task);

/* A pointer of the attempt's own, NULL at first: for what a begin hook makes and its end frees. */
MR_API void mr_set_local(mr_task *task, void *local);
MR_API void *mr_local(const mr_task *task);

/* The number of the split or partition that this attempt works on. */
MR_API uint32_t mr_task_number(const mr_task *task);

/* The most bytes that one record, key or value may have under this job's --memory. */
MR_API size_t mr_size_limit(const mr_task *task);

#endif
