/* Jobs that use the emitting and reducing halves of tables.h. Each rank's source makes the rows
 * (n % 3, n, "row n") for n below ROWS, and a sink prints what comes out. argv[1] names the job. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <millrace/embed.h>

enum {
    ROWS = 30000
};

static const mr_field FIELDS[] = {{.name = "group", .type = MR_INT64},
                                  {.name = "n", .type = MR_INT64, .descending = true},
                                  {.name = "text", .type = MR_TEXT, .nullable = true}};
static const mr_schema KEYED = {FIELDS, 3, 2};
static const mr_schema UNKEYED = {FIELDS, 3, 0};

static const char *name;
static FILE *printed;

static bool is(const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

/* In batches of many sizes, most of them above or below what the engine likes. */
static void source(mr_task *task)
{
    mr_builder *builder = mr_builder_new(&KEYED);
    for (int64_t n = 0, end = 1; n < ROWS; n++) {
        char text[32];
        int64_t group = n % 3;
        snprintf(text, sizeof text, "row %" PRId64, n);
        mr_builder_add(builder, 0, is("null") ? mr_no_value() : mr_bytes_of(&group, sizeof group));
        mr_builder_add(builder, 1, mr_bytes_of(&n, is("width") ? 4 : sizeof n));
        mr_builder_add(builder, 2, n % 7 != 0 ? mr_string(text) : mr_no_value());
        if (n + 1 == end || n + 1 == ROWS) {
            mr_emit_batch(task, mr_builder_take(builder));
            end = end * 3 + 1;
        }
    }
    mr_builder_free(builder);
}

static void print_rows(mr_task *task, const mr_batch *batch)
{
    (void)task;
    for (size_t row = 0; row < batch->rows; row++) {
        mr_bytes text = mr_value_at(&FIELDS[2], &batch->columns[2], row);
        fprintf(printed, "%" PRId64 ",%" PRId64 ",%.*s\n", mr_int_at(&batch->columns[0], row),
                mr_int_at(&batch->columns[1], row), (int)text.size, text.data ? text.data : "");
    }
}

static void begin_spool(mr_task *task)
{
    mr_set_local(task, mr_spool_new(task, &KEYED));
}

static void emit_spool_twice(mr_task *task)
{
    for (int pass = 0; pass < 2; pass++) {
        for (const mr_batch *batch; (batch = mr_spool_next(mr_local(task))) != NULL;) {
            mr_emit_batch(task, batch);
        }
    }
    if (!is("sealed")) {
        mr_spool_clear(mr_local(task));
    }
}

static void repeat_groups(mr_task *task, const mr_batch *batch, const bool *starts_group)
{
    for (size_t row = 0; row < batch->rows; row++) {
        if (starts_group[row]) {
            emit_spool_twice(task);
        }
        mr_spool_add(mr_local(task), batch, row, 1);
    }
}

static void end_spool(mr_task *task)
{
    emit_spool_twice(task);
    mr_spool_free(mr_local(task));
}

static void check_numbers(mr_task *task, const mr_batch *batch)
{
    if (mr_row_number(task) % ROWS != (uint64_t)mr_int_at(&batch->columns[1], 0)) {
        mr_fail(task, "wrong row number");
    }
    mr_emit_batch(task, batch);
}

static void describe(mr_job *job)
{
    mr_job_set_source(job, source);
    mr_job_set_batch_sink(job, print_rows);
    mr_job_set_option(job, "memory", "32M");
    mr_job_set_option(job, "quiet", NULL);
    mr_job_set_schema(job, &KEYED);
    if (is("ordered") || is("stages")) {
        mr_job_set_schema(job, &UNKEYED);
        mr_job_set_arrangement(job, MR_INPUT_ORDER);
    }
    if (is("stages")) {
        mr_job *numbered = mr_job_add_stage(job, "numbered");
        mr_job_set_batch_map(numbered, check_numbers);
        mr_job_set_schema(numbered, &KEYED);
        mr_job_set_arrangement(mr_job_add_stage(job, "sorted"), MR_TOTAL_ORDER);
    } else if (is("groups") || is("sealed") || is("deep")) {
        mr_job_set_batch_reduce(job, repeat_groups, is("deep") ? 3 : 1);
        mr_job_set_hooks(job, MR_REDUCE, begin_spool, end_spool);
        mr_job_set_result_schema(job, &UNKEYED);
        mr_job_set_option(job, "reducers", is("sealed") ? "1" : "2");
    } else if (is("undeclared")) {
        mr_job_set_types(job, MR_BYTES, MR_BYTES);
    } else if (is("count")) {
        mr_job_set_schema(job, &(mr_schema){FIELDS, 2, 1});
    } else if (is("type") || is("twice")) {
        mr_field fields[] = {FIELDS[0], FIELDS[1], FIELDS[2]};
        fields[1].type = is("type") ? MR_DOUBLE : MR_INT64;
        fields[1].name = is("type") ? "n" : "group";
        mr_job_set_schema(job, &(mr_schema){fields, 3, 1});
    } else if (is("pairs")) {
        mr_job_set_sink(job, mr_emit);
    }
}

int main(int argc, char **argv)
{
    int level;
    int rank;
    char path[32];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i < argc; i++) {
        name = argv[i];
        snprintf(path, sizeof path, "%s-%d", name, rank);
        printed = fopen(path, "w");
        if (printed == NULL) {
            return 1;
        }
        mr_job *job = mr_job_new(name);
        describe(job);
        if (mr_run(job, MPI_COMM_WORLD) != MR_OK) {
            fprintf(printed, "error: %s\n", mr_job_error(job));
        }
        mr_job_free(job);
        fclose(printed);
    }
    return MPI_Finalize();
}
