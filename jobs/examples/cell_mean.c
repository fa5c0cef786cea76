/* The mean of each cell over the first dimension: cell_mean VARIABLE FILE... -o mean.nc */
#include <millrace/millrace.h>

static void map(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    const mr_array *block = mr_block_array(task);
    double values[MR_TILE];
    for (size_t done = 0, count; done < block->count; done += count) {
        size_t cells = block->count / block->shape[0];
        size_t left = cells - done % cells;
        count = mr_array_doubles(block, done, values, left < MR_TILE ? left : MR_TILE);
        mr_emit_cells(task, done % cells, values, count);
    }
}

static void bind(mr_job *job)
{
    mr_variable mean = *mr_job_variable(job, 0);
    mean.element = MR_F64;
    mean.dimensions--, mean.dimension_names++, mean.shape++;
    mr_job_set_arrays(job, &mean, 1);
    mr_job_aggregate_cells(job, (mr_aggregate[]){MR_MEAN});
}

static void setup(mr_job *job)
{
    mr_job_set_dataset(job, mr_job_option(job, "variable"));
    mr_job_join_datasets(job);
    mr_job_set_bind(job, bind);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("cell_mean");
    mr_job_add_argument(job, "variable", "The variable to average");
    mr_job_set_setup(job, setup);
    mr_job_set_map(job, map);
    return mr_main(job, argc, argv);
}
