/* What a job that adds aggregates may and may not declare. */
#include "support.h"

#include "job/job.h"

static const mr_field FIELDS[] = {
    {"key", .type = MR_TEXT}, {"day", .type = MR_DATE}, {"tile", MR_DOUBLE, .length = 4}};
static const mr_schema SCHEMA = {FIELDS, 3, 1};

static void map(mr_task *task, mr_bytes input)
{
    (void)task, (void)input;
}

static void reduce(mr_task *task, mr_bytes key, mr_values *values)
{
    (void)task, (void)key, (void)values;
}

static mr_job *new_job(void)
{
    mr_job *job = mr_job_new("test");
    mr_job_set_map(job, map);
    mr_job_set_schema(job, &SCHEMA);
    return job;
}

START_TEST(the_rows_have_the_key_and_then_the_aggregates)
{
    mr_job *job = new_job();
    mr_job_add_aggregate(job, MR_SUM, 2, "forgotten");
    mr_job_set_schema(job, &SCHEMA);
    mr_job_add_aggregate(job, MR_MEAN, 1, "middle");
    mr_job_add_aggregate(job, MR_COUNT, 2, "tiles");
    mr_job_skip_nan(job);
    mr_job_add_aggregate(job, MR_COUNT, 2, "cells");
    assert_ok(job_complete(job, &cause));
    const mr_schema *rows = mr_job_aggregate_schema(job);
    ck_assert(rows->count == 4 && rows->key_count == 1);
    ck_assert_str_eq(rows->fields[1].name, "middle");
    ck_assert(rows->fields[1].type == MR_TIMESTAMP && rows->fields[1].nullable);
    ck_assert(rows->fields[2].length == 0 && rows->fields[3].length == 4);
    mr_job_free(job);
}
END_TEST

START_TEST(a_wrong_aggregate_is_the_jobs_error)
{
    static const struct {
        mr_aggregate function;
        size_t column;
        const char *message;
    } CASES[] = {{MR_SUM, 0, "key does not hold numbers"},
                 {MR_VARIANCE, 1, "day does not hold numbers"},
                 {MR_MIN, MR_ALL_ROWS, "needs a column"},
                 {MR_MIN, 3, "a column of what mr_job_set_schema declared"},
                 {0, 1, "no aggregate function"}};
    mr_job *job = new_job();
    mr_job_add_aggregate(job, CASES[_i].function, CASES[_i].column, "name");
    ck_assert_ptr_null(mr_job_aggregate_schema(job));
    assert_fails(job_complete(job, &cause), CASES[_i].message);
    mr_job_free(job);
}
END_TEST

START_TEST(aggregates_of_rows_and_of_pairs_do_not_mix)
{
    mr_job *job = new_job();
    mr_job_add_aggregate(job, MR_COUNT, MR_ALL_ROWS, "count");
    mr_job_set_reduce(job, reduce);
    assert_fails(job_complete(job, &cause), "adds aggregates");
    mr_job_set_types(job, MR_BYTES, MR_DOUBLE);
    mr_job_set_aggregate(job, MR_MEAN);
    assert_fails(job_complete(job, &cause), "other than MR_SUM");
    mr_job_free(job);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_rows_have_the_key_and_then_the_aggregates);
    tcase_add_loop_test(tests, a_wrong_aggregate_is_the_jobs_error, 0, 5);
    tcase_add_test(tests, aggregates_of_rows_and_of_pairs_do_not_mix);
}
