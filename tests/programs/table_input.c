/* Copies a table, and does what test_table_input.py needs on the way. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <millrace/millrace.h>

static mr_job *job;

static void count_broadcast(mr_task *task, const mr_batch *batch)
{
    mr_count(task, "broadcast_rows", (int64_t)batch->rows);
}

static void begin_map(mr_task *task)
{
    if (mr_task_number(task) == 0) {
        mr_read_table(task, 1, count_broadcast);
    }
}

static bool has_value(const mr_batch *batch, const char *option)
{
    const char *wanted = mr_job_option(job, option);
    for (size_t i = 0; wanted != NULL && i < batch->schema->count; i++) {
        for (size_t row = 0; batch->schema->fields[i].type == MR_TEXT && row < batch->rows; row++) {
            const mr_column *column = &batch->columns[i];
            if (!mr_is_null(column, row) && mr_equal(mr_bytes_at(column, row), mr_string(wanted))) {
                return true;
            }
        }
    }
    return false;
}

static void copy_rows(mr_task *task, const mr_batch *batch)
{
    if (has_value(batch, "fail-on")) {
        mr_fail(task, "a row that map cannot bear");
    }
    if (has_value(batch, "wait-on") && close(open("waiting", O_CREAT | O_WRONLY, 0600)) == 0) {
        while (access("go", F_OK) != 0 && !mr_should_stop(task)) {
            usleep(10000);
        }
    }
    mr_count(task, mr_table_number(task) == 0 ? "rows" : "other_rows", (int64_t)batch->rows);
    if (mr_table_number(task) == 0) {
        mr_emit_batch(task, batch);
    }
}

static void bind_columns(mr_job *bound)
{
    static int binds;
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    const char *doomed = mr_job_option(bound, "lose-rank");
    if (++binds == 2 && rank != NULL && doomed != NULL && strcmp(rank, doomed) == 0) {
        raise(SIGKILL);
    }
    mr_schema schema = *mr_job_table_schema(bound, 0);
    for (size_t i = 0;
         (rank == NULL || *rank == '0') && !mr_job_option(bound, "quiet") && i < schema.count;
         i++) {
        fprintf(stderr, "bind %d: %s %d\n", binds, schema.fields[i].name, schema.fields[i].type);
    }
    const char *name = mr_job_option(bound, "number");
    size_t column = name != NULL ? mr_job_find_column(bound, 0, name) : SIZE_MAX;
    if (column != SIZE_MAX && schema.fields[column].type == MR_TEXT) {
        mr_job_refuse(bound, "%s is text: %s", name, mr_job_column_origin(bound, 0, column));
    }
    schema.key_count = mr_job_option(bound, "sorted") != NULL;
    mr_job_set_schema(bound, &schema);
    mr_job_set_arrangement(bound, schema.key_count > 0 ? MR_TOTAL_ORDER : MR_INPUT_ORDER);
    bool broadcasts = mr_job_table_bytes(bound, 1) < mr_job_spare_memory(bound) / 1000 &&
                      mr_job_broadcast_table(bound, 1);
    mr_job_set_hooks(bound, MR_MAP, broadcasts ? begin_map : NULL, NULL);
}

static void set_up(mr_job *same)
{
    const char *names[16];
    size_t count = 0;
    while (count < 16 && (names[count] = mr_job_option_at(same, "use", count)) != NULL) {
        count++;
    }
    if (count > 0) {
        mr_job_use_columns(same, 0, names, count);
    }
    if (mr_job_option(same, "two") != NULL) {
        mr_job_set_table_count(same, 2);
    }
}

int main(int argc, char **argv)
{
    job = mr_job_new("table_input");
    mr_job_add_table_options(job);
    mr_job_add_option(job, "use", 0, "TEXT", "Read this column");
    mr_job_add_option(job, "number", 0, "TEXT", "Refuse this column if it is text");
    mr_job_add_option(job, "sorted", 0, NULL, "Sort by the first column");
    mr_job_add_option(job, "two", 0, NULL, "Count a second table, broadcast if it is small");
    mr_job_add_option(job, "fail-on", 0, "TEXT", "Fail on this value");
    mr_job_add_option(job, "wait-on", 0, "TEXT", "At this value, wait for the file 'go'");
    mr_job_add_option(job, "lose-rank", 0, "N", "Kill this rank in its second bind");
    mr_job_set_setup(job, set_up);
    mr_job_set_bind(job, bind_columns);
    mr_job_set_batch_map(job, copy_rows);
    return mr_main(job, argc, argv);
}
