/* Emits the square of each number below --count, keyed by its negative. */
#include <millrace/millrace.h>

static void square(mr_task *task, mr_bytes item)
{
    int64_t key = -mr_as_int(item);
    mr_emit_int(task, mr_bytes_of(&key, sizeof key), key * key);
}

static void setup(mr_job *job)
{
    mr_job_set_items(job, (uint64_t)mr_job_int_option(job, "count", 0, INT64_MAX, 0));
    mr_job_set_types(job, MR_INT64, MR_INT64);
    mr_job_set_map(job, square);
    mr_job_set_arrangement(job, mr_job_option(job, "sorted") ? MR_TOTAL_ORDER : MR_INPUT_ORDER);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("items");
    mr_job_add_option(job, "count", 0, "N", "How many items");
    mr_job_add_option(job, "sorted", 0, NULL, "In key order");
    mr_job_set_setup(job, setup);
    return mr_main(job, argc, argv);
}
