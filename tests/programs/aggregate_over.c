/* aggregate_over DIMENSION FILE...: the greatest value of tas over a dimension, from blocks that
 * may cut rows. */
#include <millrace/millrace.h>

static void map(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    mr_emit_array(task, mr_block_array(task));
}

static void setup(mr_job *job)
{
    mr_job_set_dataset(job, "tas");
    mr_job_allow_partial_rows(job);
    mr_job_prefer_series(job, true);
    mr_job_aggregate_over(job, mr_job_option(job, "dimension"), MR_MAX);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("aggregate_over");
    mr_job_add_argument(job, "dimension", "The dimension to reduce");
    mr_job_set_setup(job, setup);
    mr_job_set_map(job, map);
    return mr_main(job, argc, argv);
}
