#include "support.h"

#include "job/job.h"

static void map(mr_task *task, mr_bytes line)
{
    mr_emit(task, line, line);
}

START_TEST(a_stage_reads_the_input_again_only_in_the_format_of_the_job)
{
    mr_job *job = mr_job_new("first");
    mr_job *stage = mr_job_add_stage(job, "second");
    mr_job_set_map(job, map);
    mr_job_set_map(stage, map);
    mr_job_reread_input(stage);
    mr_job_set_record_size(stage, 100);
    assert_fails(job_complete(job, &cause), "the stage second reads the input again");
    mr_job_set_record_size(job, 100);
    assert_ok(job_complete(job, &cause));
    mr_job_set_dataset(stage, "/other");
    assert_fails(job_complete(job, &cause), "a format of its own");
    mr_job_free(job);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stage_reads_the_input_again_only_in_the_format_of_the_job);
}
