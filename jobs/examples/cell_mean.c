/* The mean of each cell over the first dimension: cell_mean VARIABLE FILE... -o mean.nc */
#include <millrace/millrace.h>

static void map(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    mr_emit_array(task, mr_block_array(task));
}

static void setup(mr_job *job)
{
    mr_job_set_dataset(job, mr_job_option(job, "variable"));
    mr_job_aggregate_over(job, "0", MR_MEAN);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("cell_mean");
    mr_job_add_argument(job, "variable", "The variable to average");
    mr_job_set_setup(job, setup);
    mr_job_set_map(job, map);
    return mr_main(job, argc, argv);
}
