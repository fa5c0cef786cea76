/* k-means on the rows of a dataset, from its first K: kmeans DATASET K ROUNDS FILE... */
#include <math.h>

#include <millrace/millrace.h>

#define MOST 1000000
#define LANES 8 /* centres that are measured at once, in vector instructions */

static size_t k, d, rounds;
static double centres[MOST], point[MOST], sums[MOST]; /* a row of sums ends with its count */
static double by_axis[MOST + LANES];                  /* the centres, transposed */
static mr_field column = {.name = "centre", .type = MR_DOUBLE};
static const mr_schema result = {&column, 1, 0};
static mr_job *last;

/* The means of the round before. A centre that got no points stays where it was. */
static void find_centres(mr_task *task)
{
    const double *total = mr_global_vector(task, "sums", &(size_t){0});
    const double *before = mr_global_vector(task, "centres", &(size_t){0});
    for (size_t i = 0; total != NULL && i < k * d; i++) {
        double count = total[i / d * (d + 1) + d];
        centres[i] = by_axis[i % d * k + i / d] = count > 0 ? total[i + i / d] / count : before[i];
    }
}

static size_t nearest_centre(mr_task *task)
{
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t first = 0; first < k; first += LANES) {
        double distances[LANES] = {0};
        for (size_t j = 0; j < d; j++) {
#pragma GCC unroll 4
            for (size_t lane = 0; lane < LANES; lane++) {
                double step = point[j] - by_axis[j * k + first + lane];
                distances[lane] += step * step;
            }
        }
        for (size_t lane = 0; lane < LANES && first + lane < k; lane++) {
            nearest = distances[lane] < least ? first + lane : nearest;
            least = distances[lane] < least ? distances[lane] : least;
        }
    }
    if (isinf(least)) {
        mr_refuse(task, "%s has a point that is missing or not finite", mr_path(task));
    }
    return nearest;
}

/* In round 0, each of the first k points is a centre by itself. */
static void assign_points(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    const mr_array *block = mr_block_array(task);
    memset(sums, 0, k * (d + 1) * sizeof *sums);
    for (size_t row = 0; mr_array_doubles(block, row * d, point, d) > 0; row++) {
        size_t centre = mr_round(task) > 0 ? nearest_centre(task) : block->start[0] + row;
        for (size_t j = 0; centre < k && j <= d; j++) {
            sums[centre * (d + 1) + j] += j < d ? point[j] : 1;
        }
    }
    mr_add_global_vector(task, "sums", MR_SUM, 0, sums, k * (d + 1));
    if (block->start[0] == 0 && block->count > 0) {
        mr_add_global_vector(task, "centres", MR_SUM, 0, centres, k * d);
        mr_emit(task, mr_string("one row for the last stage"), mr_no_value());
    }
}

static bool again(mr_task *task)
{
    return mr_round(task) < rounds;
}

static void emit_centres(mr_task *task, mr_bytes key, mr_bytes value)
{
    (void)key, (void)value;
    find_centres(task);
    mr_emit_batch(task, &(mr_batch){&result, &(mr_column){.data = centres}, k});
}

static void setup(mr_job *job)
{
    k = (size_t)mr_job_int_option(job, "k", 1, MOST, 1);
    rounds = (size_t)mr_job_int_option(job, "rounds", 1, MOST, 1);
    mr_job_set_dataset(job, mr_job_option(job, "dataset"));
}

static void bind(mr_job *job)
{
    const mr_variable *points = mr_job_variable(job, 0);
    d = points->dimensions == 2 ? points->shape[1] : 0;
    if (d == 0 || d >= MOST / k || points->shape[0] < k) {
        mr_job_refuse(job, "the dataset must be N x D, with N >= K and K (D + 1) <= %d", MOST);
    }
    column.length = (uint32_t)d;
    mr_job_set_schema(last, &result);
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
    mr_job_set_hooks(job, MR_MAP, find_centres, NULL);
    mr_job_set_map(job, assign_points);
    mr_job_set_loop(job, job, again);
    last = mr_job_add_stage(job, "centres");
    mr_job_set_row_map(last, emit_centres);
    mr_job_set_arrangement(last, MR_INPUT_ORDER);
    return mr_main(job, argc, argv);
}
