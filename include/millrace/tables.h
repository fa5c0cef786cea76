/* Jobs on tables: rows with named, typed columns, in and out. Nothing here is collective.
 *
 * A row is a pair underneath, so arrangements, stages, hooks and all the options apply as ever. */
#ifndef MILLRACE_TABLES_H
#define MILLRACE_TABLES_H

#include <millrace/batch.h>
#include <millrace/job.h>

/* Reading tables. */

/* The batch lasts until the function returns, and has at least one row. */
typedef void mr_batch_fn(mr_task *task, const mr_batch *batch);

/* Declares the options of table input, such as --sep, --types and --where. */
MR_API void mr_job_add_table_options(mr_job *job);

/* For a job that maps text: declares --column and the table options. With --column the inputs are a
 * table, and the records are that column's values, without nulls. A record's number is its row's.
 */
MR_API void mr_job_add_column_option(mr_job *job);

/* The inputs are a table, and map gets the rows that pass --where, in order. Each file has its own
 * format. In a later stage, map gets the rows of the stage before. */
MR_API void mr_job_set_batch_map(mr_job *job, mr_batch_fn *map);

/* For a job with a batch map and a map, which reads some files as text. `is_table` is asked about
 * each text file, with up to MR_HEAD_SIZE bytes of it, unpacked and in UTF-8, when files are
 * listed; several threads may ask at once. A result of pairs is no table. With a table option other
 * than
 * --no-header, every file is one. If none is, bind sees no columns. */
typedef bool mr_table_test_fn(void *state, const char *path, mr_bytes head);
MR_API void mr_job_set_table_test(mr_job *job, mr_table_test_fn *is_table);

/* The job takes exactly `count` inputs, and each is a table of its own, numbered from 0. */
MR_API void mr_job_set_table_count(mr_job *job, size_t count);

/* Before bind: reads only these columns of a table, in this order, rather than all. A name may be
 * repeated, and there may be none. An unknown name refuses the job. */
MR_API void mr_job_use_columns(mr_job *job, size_t table, const char *const *names, size_t count);

/* `bind` runs on every rank after setup, once the inputs' columns are known. It may call the
 * setters of stages that exist, and mr_job_refuse. Types are first guessed from a sample, so it may
 * run a second time, with the exact ones; it must then set everything again. */
MR_API void mr_job_set_bind(mr_job *job, void (*bind)(mr_job *job));

/* From bind on: the columns that map gets of a table, and about how many bytes it has unpacked. */
MR_API const mr_schema *mr_job_table_schema(const mr_job *job, size_t table);
MR_API uint64_t mr_job_table_bytes(const mr_job *job, size_t table);

/* From bind: the place of a column in mr_job_table_schema. Letter case counts only between columns
 * that differ in nothing else. For an unknown name it refuses the job, and returns SIZE_MAX. */
MR_API size_t mr_job_find_column(mr_job *job, size_t table, const char *name);

/* From bind: why a column has its type, for a message: "orders.csv, line 7, has \"n/a\"". It is
 * "" for a column that is text because it has no values. */
MR_API const char *mr_job_column_origin(const mr_job *job, size_t table, size_t column);

/* From bind, for a column that the job will order: refuses the job if it holds amounts or dates as
 * text, such as $5 or 31/01/2024, unless --types says that it is text. */
MR_API void mr_job_check_order(mr_job *job, size_t table, size_t column);

/* From bind: the bytes of --memory that the job's own tables may take on each rank. */
MR_API size_t mr_job_spare_memory(const mr_job *job);

/* From bind: map does not get this table. Any task may read all of it with mr_read_table instead.
 * False where not every rank can reach its files, or it has none or more than 1024. */
MR_API bool mr_job_broadcast_table(mr_job *job, size_t table);
MR_API void mr_read_table(mr_task *task, size_t table, mr_batch_fn *take);

/* In the first stage's map, when a broadcast table proves too large: ends the task. The job is
 * bound again, this time with mr_job_broadcast_table false, and starts over. */
MR_API void mr_cancel_broadcast(mr_task *task);

/* From bind, in a job of several tables, which must apply each --where itself. The first gives the
 * column that a condition names, or NULL past the last. The second tests this column of a table. */
MR_API const char *mr_job_where_column(const mr_job *job, size_t index, bool *accepts_null);
MR_API void mr_job_apply_where(mr_job *job, size_t index, size_t table, const char *column);

/* In map: the table that the batch comes from. */
MR_API size_t mr_table_number(const mr_task *task);

/* Emitting rows. */

/* The columns that map emits, in place of mr_job_set_types. Rows are partitioned and sorted by the
 * key. The schema is copied. */
MR_API void mr_job_set_schema(mr_job *job, const mr_schema *schema);

/* The columns that reduce emits, where they differ from map's. With a key, the rows must come in
 * its order, and readers merge the parts; with none, readers join the parts in turn. */
MR_API void mr_job_set_result_schema(mr_job *job, const mr_schema *schema);

/* The batch's columns must have the declared types; its names and key do not matter. */
MR_API void mr_emit_batch(mr_task *task, const mr_batch *batch);

/* Each row's key as bytes that mr_compare orders as the shuffle would, to hash or compare rows.
 * They last until the next call. NULL once the task has failed. */
MR_API const mr_bytes *mr_batch_keys(mr_task *task, const mr_batch *batch);

/* Reducing rows. */

/* `starts_group[i]` tells whether row i is the first of its group. A group may span any number of
 * batches; the end hook of MR_REDUCE marks the end of the last. */
typedef void mr_batch_reduce_fn(mr_task *task, const mr_batch *batch, const bool *starts_group);

/* Reduce gets a partition's rows in key order, equal keys in input order. Rows that agree in the
 * first `group_columns` of the key are a group, and go to one partition; with 0 each row is its
 * own. After MR_INPUT_ORDER they come in input order. */
MR_API void mr_job_set_batch_reduce(mr_job *job, mr_batch_reduce_fn *reduce, size_t group_columns);

/* Rows that a task keeps and reads again, such as one side of a join's key. They stay in memory up
 * to 1/128 of --memory, and then go to scratch. An error fails the task; the calls accept NULL. */
typedef struct mr_spool mr_spool;

MR_API mr_spool *mr_spool_new(mr_task *task, const mr_schema *schema);
MR_API void mr_spool_free(mr_spool *spool);
MR_API void mr_spool_add(mr_spool *spool, const mr_batch *batch, size_t first, size_t count);
MR_API void mr_spool_clear(mr_spool *spool);

/* Gives the next batch, which lasts until the next call. After the last it gives NULL, and then
 * starts from the first again. Clear it before adding more. */
MR_API const mr_batch *mr_spool_next(mr_spool *spool);

#endif
