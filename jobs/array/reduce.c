/* Reduces a variable over some of its dimensions, as xarray does. Map adds each split into states
 * for the result's cells, and emits them by tile. Reduce merges a tile's states and finishes it. */
#include "array/accumulator.h"
#include "jobs.h"
#include "setup.h"

typedef struct reducing {
    reduction plan;
    size_t memory;
    accumulator *split;
    double values[2 * MR_TILE];
    _Alignas(16) char states[MOST_FUNCTIONS][MR_TILE * STATE_MOST];
    _Alignas(8) char cells[MOST_FUNCTIONS][MR_TILE * sizeof(double)];
} reducing;

static void map(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    reducing *job = mr_state(task);
    if (job->split == NULL) {
        job->split = accumulator_new(&job->plan, job->memory);
    }
    if (job->split == NULL) {
        mr_fail(task, "out of memory");
        return;
    }
    accumulator_add(job->split, task);
    mr_count(task, "values", (int64_t)mr_block_array(task)->count);
}

static void end_split(mr_task *task)
{
    reducing *job = mr_state(task);
    if (job->split != NULL) {
        accumulator_flush(job->split, task);
    }
}

static void begin_partition(mr_task *task)
{
    reducing *job = mr_state(task);
    accumulator_free(job->split);
    job->split = NULL;
}

static void merge_states(reducing *job, mr_values *values)
{
    const reduction *plan = &job->plan;
    for (size_t i = 0; i < plan->statistic_count; i++) {
        statistic_clear(plan->statistics[i], job->states[i], MR_TILE);
    }
    for (mr_bytes value; mr_next_value(values, &value);) {
        tile_range range;
        memcpy(&range, value.data, sizeof range);
        const char *others = value.data + sizeof range;
        element_run run = {.count = range.count,
                           .values = job->values,
                           .weights = plan->has_weights ? job->values + range.count : NULL};
        if (!range.has_states) {
            memcpy(job->values, others, value.size - sizeof range);
        }
        for (size_t i = 0; i < plan->statistic_count; i++) {
            const statistic *kind = plan->statistics[i];
            char *states = job->states[i] + range.first * kind->size;
            if (range.has_states) {
                others += kind->merge(states, others, range.count);
            } else {
                kind->add_each(states, &run);
            }
        }
    }
}

static void reduce(mr_task *task, mr_bytes tile, mr_values *values)
{
    reducing *job = mr_state(task);
    const reduction *plan = &job->plan;
    merge_states(job, values);
    const void *cells[MOST_FUNCTIONS];
    for (size_t i = 0; i < plan->function_count; i++) {
        size_t source = 0;
        while (plan->statistics[source] != plan->functions[i].source) {
            source++;
        }
        if (!plan->functions[i].finish(plan->functions[i].element, job->states[source],
                                       job->cells[i], MR_TILE)) {
            mr_refuse(task, "%s does not fit in a 64-bit integer", plan->names[i]);
        }
        cells[i] = job->cells[i];
    }
    mr_emit_tile(task, (uint64_t)mr_as_int(tile), cells);
}

static void bind(mr_job *job)
{
    reducing *state = mr_job_state(job);
    reduction_free(&state->plan);
    state->memory = mr_job_spare_memory(job);
    if (reduction_bind(&state->plan, job)) {
        mr_job_prefer_series(job, accumulator_needs_series(&state->plan, state->memory));
    }
}

static void free_reducing(void *state)
{
    reducing *job = state;
    accumulator_free(job->split);
    reduction_free(&job->plan);
    free(job);
}

static void setup(mr_job *job)
{
    if (job_new_state(job, sizeof(reducing), free_reducing) != NULL) {
        reduction_set_up(job);
        mr_job_set_bind(job, bind);
    }
}

mr_job *reduce_job(void)
{
    mr_job *job = mr_job_new("reduce");
    mr_job_set_help(
        job, "Reduce a NetCDF or HDF5 variable over some of its dimensions.",
        "millrace reduce --ranks 4 --dataset tas --over time --by time.month daily/ -o clim.nc\n"
        "millrace reduce --dataset tas --over lat,lon --weights 'cos(lat)' daily/ -o series.nc\n"
        "millrace reduce --dataset /run/energy --over all --agg min,max runs/");
    mr_job_add_option(job, "dataset", 0, "NAME", "The variable to read in each file (required)");
    mr_job_add_option(job, "over", 0, "DIMS", "Dimensions to reduce: names, axis numbers, or all");
    mr_job_add_option(job, "by", 0, "time.PART",
                      "Reduce time by year, season, month, day, dayofyear or hour");
    mr_job_add_option(job, "agg", 0, "LIST", "Of mean (the default), std, min, max, sum and count");
    mr_job_add_option(job, "weights", 0, "NAME",
                      "Weigh mean, std and sum by a variable, or by cos(NAME) of a latitude");
    mr_job_add_option(job, "raw", 0, NULL, "Use the stored values: do not mask or unpack them");
    mr_job_set_setup(job, setup);
    mr_job_set_types(job, MR_INT64, MR_BYTES);
    mr_job_set_map(job, map);
    mr_job_set_hooks(job, MR_MAP, NULL, end_split);
    mr_job_set_hooks(job, MR_REDUCE, begin_partition, NULL);
    mr_job_set_reduce(job, reduce);
    return job;
}
