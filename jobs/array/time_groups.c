#include "array/time_groups.h"

#include <stdlib.h>
#include <strings.h>

typedef enum time_field {
    YEAR,
    SEASON,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HOUR,
    FIELD_COUNT
} time_field;

static const char *const FIELD_NAMES[] = {"year", "season", "month", "day", "dayofyear", "hour"};

/* xarray sorts them by name. */
static const char *const SEASON_NAMES[] = {"DJF", "JJA", "MAM", "SON"};
static const uint8_t SEASON_OF_MONTH[] = {0, 0, 2, 2, 2, 1, 1, 1, 3, 3, 3, 0};

static int64_t field_of(mr_time time, time_field field)
{
    const int64_t fields[] = {time.year,        SEASON_OF_MONTH[(time.month + 11) % 12],
                              time.month,       time.day,
                              time.day_of_year, time.hour};
    return fields[field];
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* "time" stands for the time coordinate, whatever its name. */
static const mr_variable *find_times(mr_job *job, const mr_variable *input, const char *name)
{
    const mr_variable *times = mr_variable_coordinate(input, name);
    if (times == NULL && strcasecmp(name, "time") == 0) {
        times = mr_variable_time(input);
    }
    if (times == NULL || times->dimensions != 1) {
        mr_job_refuse(job, "--by: %s has no one-dimensional coordinate %s", input->name, name);
    } else if (times->data == NULL) {
        mr_job_refuse(job, "--by: the coordinate %s needs more --memory", times->name);
    } else if (times->times == NULL) {
        mr_job_refuse(job,
                      "--by: %s holds no times: it needs units such as \"days since 2000-01-01\"",
                      times->name);
    } else {
        return times;
    }
    return NULL;
}

static void number_groups(time_groups *groups, const mr_time *times, size_t steps, time_field field)
{
    int64_t *numbers = groups->numbers;
    for (size_t i = 0; i < steps; i++) {
        numbers[i] = field_of(times[i], field);
    }
    qsort(numbers, steps, sizeof *numbers, compare_numbers);
    size_t count = 0;
    for (size_t i = 0; i < steps; i++) {
        if (count == 0 || numbers[i] != numbers[count - 1]) {
            numbers[count++] = numbers[i];
        }
    }
    for (size_t i = 0; i < steps; i++) {
        int64_t number = field_of(times[i], field);
        const int64_t *found = bsearch(&number, numbers, count, sizeof *numbers, compare_numbers);
        groups->of_step[i] = (uint32_t)(found - numbers);
    }
    for (size_t i = 0; field == SEASON && i < count; i++) {
        groups->seasons[i] = SEASON_NAMES[numbers[i]];
    }
    groups->count = count;
    groups->labels = (mr_variable){
        .name = FIELD_NAMES[field],
        .element = field == SEASON ? MR_STRING : MR_I64,
        .dimensions = 1,
        .dimension_names = &FIELD_NAMES[field],
        .shape = &groups->count,
        .data = field == SEASON ? (const void *)groups->seasons : numbers,
    };
}

bool time_groups_find(time_groups *groups, mr_job *job, const mr_variable *input, const char *by)
{
    const char *dot = strrchr(by, '.');
    time_field field = YEAR;
    while (field < FIELD_COUNT && strcasecmp(dot != NULL ? dot + 1 : by, FIELD_NAMES[field]) != 0) {
        field++;
    }
    if (field == FIELD_COUNT) {
        mr_job_refuse(
            job, "--by takes time.year, .season, .month, .day, .dayofyear or .hour, not %s", by);
        return false;
    }
    char *name = dot != NULL ? strndup(by, (size_t)(dot - by)) : strdup("time");
    if (name == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    const mr_variable *times = find_times(job, input, name);
    free(name);
    if (times == NULL) {
        return false;
    }
    size_t steps = times->shape[0];
    groups->axis = (unsigned)mr_variable_axis(input, times->dimension_names[0]);
    groups->of_step = calloc(steps + 1, sizeof *groups->of_step);
    groups->numbers = calloc(steps + 1, sizeof *groups->numbers);
    if (groups->of_step == NULL || groups->numbers == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    number_groups(groups, times->times, steps, field);
    return true;
}

void time_groups_free(time_groups *groups)
{
    free(groups->of_step);
    free(groups->numbers);
    *groups = (time_groups){0};
}
