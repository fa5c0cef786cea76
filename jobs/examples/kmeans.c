/* k-means on the rows of a dataset, from its first K: kmeans DATASET K ROUNDS FILE... */
#include <math.h>

#include <millrace/millrace.h>

/* Element j of centre c is at j * k + c, so that a loop over centres becomes vector instructions.
 * The sums of each centre's points lie likewise, with their count as element d. */
static size_t k, d, rounds;
static double point[MR_DENSE_BLOCK], distances[MR_DENSE_BLOCK], means[MR_DENSE_BLOCK];
static mr_field column = {.name = "centre", .type = MR_DOUBLE};
static const mr_schema result = {&column, 1, 0};

static size_t nearest_centre(const double *restrict centres)
{
    memset(distances, 0, k * sizeof *distances);
    for (size_t j = 0; j < d; j++) {
        for (size_t c = 0; c < k; c++) {
            distances[c] += pow(point[j] - centres[j * k + c], 2);
        }
    }
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t c = 0; c < k; c++) {
        nearest = distances[c] < least ? c : nearest;
        least = distances[c] < least ? distances[c] : least;
    }
    return nearest;
}

/* Round 0 has no centres yet, and each of the first k points makes its own. */
static void assign_points(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    const mr_array *block = mr_block_array(task);
    const double *centres = mr_global_vector(task, "centres", &(size_t){0});
    double *sums = mr_dense_sums(task, 0, k * (d + 1)); /* one block fits in any --memory */
    for (size_t row = 0; sums != NULL && mr_array_doubles(block, row * d, point, d) > 0; row++) {
        size_t c = centres != NULL ? nearest_centre(centres) : block->start[0] + row;
        for (size_t j = 0; c < k && j <= d; j++) {
            sums[j * k + c] += j < d ? point[j] : 1;
        }
    }
}

/* A centre moves to the mean of its points, or stays if it has none. */
static void move_centres(mr_task *task, int64_t first, const void *totals)
{
    (void)first;
    const double *sums = totals;
    const double *before = mr_global_vector(task, "centres", &(size_t){0});
    for (size_t i = 0; i < k * d; i++) {
        double count = sums[d * k + i % k];
        double mean = means[i % k * d + i / k] = count > 0 ? sums[i] / count : before[i];
        mr_add_global_vector(task, "centres", MR_SUM, i, &mean, 1);
        if (!isfinite(mean)) {
            mr_refuse(task, "a point is missing or not finite");
        }
    }
    mr_emit_batch(task, &(mr_batch){&result, &(mr_column){.data = means}, k});
}

static bool again(mr_task *task)
{
    return mr_round(task) < rounds;
}

static void setup(mr_job *job)
{
    k = (size_t)mr_job_int_option(job, "k", 1, MR_DENSE_BLOCK, 1);
    rounds = (size_t)mr_job_int_option(job, "rounds", 1, INT32_MAX, 1);
    mr_job_set_dataset(job, mr_job_option(job, "dataset"));
}

static void bind(mr_job *job)
{
    const mr_variable *points = mr_job_variable(job, 0);
    d = points->dimensions == 2 ? points->shape[1] : 0;
    if (d == 0 || d >= MR_DENSE_BLOCK / k || points->shape[0] < k) {
        mr_job_refuse(job, "the dataset must be N x D, with N >= K and K (D + 1) <= 8192");
    }
    column.length = (uint32_t)d;
    mr_job_set_result_schema(job, &result);
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("kmeans");
    mr_job_add_argument(job, "dataset", "The points, one a row");
    mr_job_add_argument(job, "k", "The number of centres");
    mr_job_add_argument(job, "rounds", "How often to move them");
    mr_job_set_setup(job, setup);
    mr_job_join_datasets(job);
    mr_job_set_bind(job, bind);
    mr_job_set_map(job, assign_points);
    mr_job_set_types(job, MR_INT64, MR_DOUBLE);
    mr_job_set_dense_aggregate(job, MR_SUM);
    mr_job_set_dense_reduce(job, move_centres);
    mr_job_set_loop(job, job, again);
    return mr_main(job, argc, argv);
}
