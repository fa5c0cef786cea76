#include "table/sort_by.h"

#include <strings.h>

#include "setup.h"
#include "table/column_list.h"
#include "table/keyed_rows.h"
#include "table/top_k.h"

typedef struct table_sort {
    column_list by;
    column_list directions; /* "asc" or "desc", for each of `by` */
    keyed_rows rows;
    uint64_t limit;
    size_t memory;
    uint64_t rows_left; /* for the running reducer to emit */
} table_sort;

static void table_sort_free(void *state)
{
    table_sort *sort = state;
    column_list_free(&sort->by);
    column_list_free(&sort->directions);
    keyed_rows_free(&sort->rows);
    free(sort);
}

static void map_all(mr_task *task, const mr_batch *batch)
{
    table_sort *sort = mr_state(task);
    mr_emit_batch(task, projection_apply(&sort->rows.shuffled, batch));
}

static void begin_top(mr_task *task)
{
    table_sort *sort = mr_state(task);
    mr_set_local(task, top_k_new(task, &sort->rows.shuffled.schema, sort->limit, sort->memory));
}

static void map_top(mr_task *task, const mr_batch *batch)
{
    table_sort *sort = mr_state(task);
    top_k_add(mr_local(task), projection_apply(&sort->rows.shuffled, batch));
}

static void end_top(mr_task *task)
{
    top_k_end(mr_local(task));
}

static void begin_reduce(mr_task *task)
{
    table_sort *sort = mr_state(task);
    sort->rows_left = sort->limit;
}

static void reduce(mr_task *task, const mr_batch *batch, const bool *starts_group)
{
    (void)starts_group;
    table_sort *sort = mr_state(task);
    mr_batch wanted = *projection_apply(&sort->rows.restored, batch);
    wanted.rows = wanted.rows < sort->rows_left ? wanted.rows : sort->rows_left;
    sort->rows_left -= wanted.rows;
    mr_emit_batch(task, &wanted);
}

static void bind(mr_job *job)
{
    table_sort *sort = mr_job_state(job);
    const mr_schema *input = mr_job_table_schema(job, 0);
    keyed_rows_free(&sort->rows);
    for (size_t i = 0; i < sort->by.count; i++) {
        size_t column = mr_job_find_column(job, 0, sort->by.names[i]);
        if (column == SIZE_MAX) {
            return;
        }
        mr_job_check_order(job, 0, column);
        projection_add_key(job, &sort->rows.shuffled, input->fields[column], column,
                           strcasecmp(sort->directions.names[i], "desc") == 0);
    }
    keyed_rows_declare(job, &sort->rows, input);
    mr_job_set_batch_reduce(job, reduce, 0);
    sort->memory = mr_job_spare_memory(job);
}

static bool read_key(mr_job *job, table_sort *sort, const char **text)
{
    if (!column_list_read(job, &sort->by, "by", text, ",:")) {
        return false;
    }
    if (**text != ':') {
        return column_list_add(job, &sort->directions, "asc");
    }
    if (strchr(",", *++*text) != NULL) {
        mr_job_refuse(job, "--by: asc or desc is missing after a colon");
        return false;
    }
    if (!column_list_read(job, &sort->directions, "by", text, ",")) {
        return false;
    }
    const char *direction = sort->directions.names[sort->directions.count - 1];
    if (strcasecmp(direction, "asc") != 0 && strcasecmp(direction, "desc") != 0) {
        mr_job_refuse(job,
                      "--by: the direction is asc or desc, not '%s'; put a name that holds a colon "
                      "in double quotes",
                      direction);
        return false;
    }
    return true;
}

void sort_by_setup(mr_job *job)
{
    table_sort *sort = job_new_state(job, sizeof *sort, table_sort_free);
    if (sort == NULL) {
        return;
    }
    const char *text;
    for (size_t i = 0; (text = mr_job_option_at(job, "by", i)) != NULL; i++) {
        while (read_key(job, sort, &text) && *text++ != '\0') {
        }
    }
    sort->limit = (uint64_t)mr_job_int_option(job, "limit", 0, INT64_MAX, INT64_MAX);
    mr_job_set_bind(job, bind);
    mr_job_set_batch_map(job, map_all);
    mr_job_set_hooks(job, MR_REDUCE, begin_reduce, NULL);
    if (job_has_option(job, "limit")) {
        mr_job_set_batch_map(job, map_top);
        mr_job_set_hooks(job, MR_MAP, begin_top, end_top);
        mr_job_set_arrangement(job, MR_HASHED);
        mr_job_set_partitioner(job, first_partition);
    }
}
