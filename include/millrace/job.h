/* Describing a job. Every rank builds the same description; nothing here is collective.
 *
 * Setters return nothing: a job remembers its first error, and running it reports that error.
 * They accept the NULL of a failed mr_job_new. Strings are copied. */
#ifndef MILLRACE_JOB_H
#define MILLRACE_JOB_H

#include <millrace/types.h>

/* The values of one key, in input order unless the job combines them. */
typedef struct mr_values mr_values;

typedef void mr_map_fn(mr_task *task, mr_bytes input);
typedef void mr_reduce_fn(mr_task *task, mr_bytes key, mr_values *values);
typedef void mr_row_fn(mr_task *task, mr_bytes key, mr_bytes value);
typedef void mr_hook_fn(mr_task *task);

/* These three get the job's state, and must give the same answer on every rank. */
typedef uint32_t mr_partition_fn(void *state, mr_bytes key, uint32_t partitions);
typedef int mr_compare_fn(void *state, mr_bytes a, mr_bytes b);
typedef mr_bytes mr_group_fn(void *state, mr_bytes key);

MR_API mr_job *mr_job_new(const char *name);
MR_API void mr_job_free(mr_job *job);

/* The job's first error, or "" if it has none. */
MR_API const char *mr_job_error(const mr_job *job);

/* State of this rank, which callbacks reach by mr_state. `destroy` may be NULL. One rank runs one
 * callback at a time. Attempts may be repeated or run in a child process, so keep tables and
 * buffers here, never results. */
MR_API void mr_job_set_state(mr_job *job, void *state, void (*destroy)(void *state));

/* What mr_job_set_state was given, for setup. */
MR_API void *mr_job_state(const mr_job *job);

/* The types that map emits; MR_BYTES for both by default. */
MR_API void mr_job_set_types(mr_job *job, mr_type key, mr_type value);

/* The types that reduce or rewrite emits, where they differ from map's. */
MR_API void mr_job_set_result_types(mr_job *job, mr_type key, mr_type value);

/* Map is called with each record: a line without its line end, unless the job says otherwise. */
MR_API void mr_job_set_map(mr_job *job, mr_map_fn *map);

/* Map is called with blocks of whole records, which saves a call per record: see mr_block_shape. */
MR_API void mr_job_set_block_map(mr_job *job, mr_map_fn *map);

/* Inputs that are results go to `map` a row at a time, one part after another, instead of as text.
 * Other files go to the job's other map, and are refused if it has none. See mr_row_key_type. */
MR_API void mr_job_set_row_map(mr_job *job, mr_row_fn *map);

/* Records are `size` bytes each, instead of lines. */
MR_API void mr_job_set_record_size(mr_job *job, size_t size);

/* In place of input files: map is called with each number below `count`, as an MR_INT64.
 * --split-size is then a number of items. */
MR_API void mr_job_set_items(mr_job *job, uint64_t count);

/* For a job whose rows may depend on how the work is cut up: no split holds more than one file, and
 * the defaults of --split-size and --reducers follow from the input alone, not from the ranks or
 * their memory. */
MR_API void mr_job_plan_by_input(mr_job *job);

/* For a map with a cost for each split: the default --split-size gives each rank about two. */
MR_API void mr_job_prefer_large_splits(mr_job *job);

/* Makes the default of --split-size the size of the input divided by `count`. */
MR_API void mr_job_set_split_count(mr_job *job, uint64_t count);

/* A file for whose path `is_whole` returns true is not split. It is asked on rank 0. */
typedef bool mr_path_fn(const char *path);
MR_API void mr_job_keep_files_whole(mr_job *job, mr_path_fn *is_whole);

/* For text whose first lines say how to read the rest. In every split, `read` is called before map
 * gets a record of a file, with that file's head: its first records, each followed by LF, cut off
 * at MR_HEAD_SIZE bytes. Map gets these records too, and all in the split where `is_first`. */
enum {
    MR_HEAD_SIZE = 64 * 1024
};
typedef void mr_head_fn(mr_task *task, mr_bytes head, bool is_first);
MR_API void mr_job_set_head_reader(mr_job *job, mr_head_fn *read);

/* The inputs are CSV or TSV, and map gets each record as it is written, with any line ends within
 * its quotes. In every split, `read` first gets the file's header, with no line end. The options
 * "sep" and "no-quotes" apply as for tables, if the job declares them. */
MR_API void mr_job_read_csv_records(mr_job *job, mr_head_fn *read);

/* `begin` is called once for each file of text or records, an empty one too, in the split that has
 * its start. It may call mr_path, and emit. A file that is skipped as bad gets no call. */
MR_API void mr_job_set_file_hook(mr_job *job, mr_hook_fn *begin);

typedef enum mr_aggregate {
    MR_SUM = 1,
    MR_MIN,
    MR_MAX,
    /* The rest are only for mr_job_add_aggregate. */
    MR_COUNT,
    MR_MEAN,
    MR_VARIANCE, /* of a sample: it divides by n - 1 */
    MR_STDDEV,
    MR_POPULATION_VARIANCE,
    MR_POPULATION_STDDEV,
    MR_FIRST, /* in input order */
    MR_LAST
} mr_aggregate;

/* Combines each key's values into one, in a hash table beside map and again at the reducer: the
 * fastest way to combine. Values are MR_INT64 unless they were declared MR_DOUBLE. A reduce
 * function is optional, and sees that one value. An integer sum that overflows fails. */
MR_API void mr_job_set_aggregate(mr_job *job, mr_aggregate aggregate);

/* Shrinks map's output before the shuffle. It runs any number of times, on some of a key's values,
 * and emits that key with map's types. It also serves as reduce where the job has none. */
MR_API void mr_job_set_combine(mr_job *job, mr_reduce_fn *combine);

/* Called once for each key, in key order. Without it the sorted pairs are the result. */
MR_API void mr_job_set_reduce(mr_job *job, mr_reduce_fn *reduce);

/* In place of reduce: turns each pair, on its own, into rows of the result. */
MR_API void mr_job_set_rewrite(mr_job *job, mr_row_fn *rewrite);

typedef enum mr_arrangement {
    /* Keys are spread by a hash and sorted within each partition. The default. */
    MR_HASHED,
    /* Keys are spread by sampled ranges, so the partitions in turn are in total order. */
    MR_TOTAL_ORDER,
    /* Nothing is sorted or grouped: rows come out in input order. No reduce, no combining. */
    MR_INPUT_ORDER
} mr_arrangement;

MR_API void mr_job_set_arrangement(mr_job *job, mr_arrangement arrangement);

/* Replaces the hash. It returns a number below `partitions`. */
MR_API void mr_job_set_partitioner(mr_job *job, mr_partition_fn *partition);

/* Replaces the order of keys. Keys that it finds equal but whose bytes differ stay different keys,
 * ordered by their bytes. */
MR_API void mr_job_set_key_order(mr_job *job, mr_compare_fn *compare);

/* Secondary sort: `group` returns the part of a key that names its group. A group goes to one
 * partition and one call of reduce, its values in key order. The key order must keep each group's
 * keys together. */
MR_API void mr_job_set_grouping(mr_job *job, mr_group_fn *group);

/* Declares that reduce or rewrite emits keys whose order is the job's own, so that readers join
 * the parts in turn rather than merge them by key. */
MR_API void mr_job_keep_part_order(mr_job *job);

typedef enum mr_phase {
    MR_MAP,     /* around a split */
    MR_COMBINE, /* around one sorted batch of map's output */
    MR_REDUCE   /* around a partition */
} mr_phase;

/* Either may be NULL, and both may emit. `end` runs whenever `begin` did, after a failure too. */
MR_API void mr_job_set_hooks(mr_job *job, mr_phase phase, mr_hook_fn *begin, mr_hook_fn *end);

#endif
