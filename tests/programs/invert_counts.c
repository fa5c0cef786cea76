/* A job with a row map: how many words have each count. With --lines it takes text as well, and
 * counts its lines under 0. */
#include <millrace/millrace.h>

static void map_row(mr_task *task, mr_bytes word, mr_bytes count)
{
    (void)word;
    if (mr_row_key_type(task) != MR_BYTES || mr_row_value_type(task) != MR_INT64) {
        mr_refuse(task, "%s, from %s, does not hold counts", mr_path(task), mr_row_job(task));
    } else {
        mr_emit_int(task, count, 1);
    }
}

static void map_line(mr_task *task, mr_bytes line)
{
    (void)line;
    mr_emit_int(task, mr_bytes_of(&(int64_t){0}, sizeof(int64_t)), 1);
}

static void setup(mr_job *job)
{
    if (mr_job_option(job, "lines") != NULL) {
        mr_job_set_map(job, map_line);
    }
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("invert_counts");
    mr_job_add_option(job, "lines", 0, NULL, "take text too");
    mr_job_set_setup(job, setup);
    mr_job_set_types(job, MR_INT64, MR_INT64);
    mr_job_set_row_map(job, map_row);
    mr_job_set_aggregate(job, MR_SUM);
    return mr_main(job, argc, argv);
}
