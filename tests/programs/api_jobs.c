/* Jobs that between them use the public API. Input lines are "KEY VALUE", "KEY " or "KEY". */
#include <stdio.h>
#include <stdlib.h>

#include <millrace/millrace.h>

static mr_bytes key_of(mr_bytes line)
{
    const char *space = memchr(line.data, ' ', line.size);
    return mr_bytes_of(line.data, space != NULL ? (size_t)(space - line.data) : line.size);
}

static mr_bytes value_of(mr_bytes line)
{
    size_t start = key_of(line).size + 1;
    return start <= line.size ? mr_bytes_of(line.data + start, line.size - start) : mr_no_value();
}

static int64_t number_of(mr_bytes line)
{
    char text[32];
    mr_bytes value = value_of(line);
    snprintf(text, sizeof text, "%.*s", (int)value.size, value.data != NULL ? value.data : "");
    return strtoll(text, NULL, 10);
}

static void map_pair(mr_task *task, mr_bytes line)
{
    mr_emit(task, key_of(line), value_of(line));
    mr_count(task, "lines", 1);
}

static void map_line(mr_task *task, mr_bytes line)
{
    mr_emit(task, line, value_of(line));
}

static void map_int(mr_task *task, mr_bytes line)
{
    mr_emit_int(task, key_of(line), number_of(line));
}

static void map_quarter(mr_task *task, mr_bytes line)
{
    mr_emit_double(task, key_of(line), (double)number_of(line) / 4);
}

static void map_int_key(mr_task *task, mr_bytes line)
{
    int64_t number = number_of(line);
    mr_emit(task, mr_bytes_of(&number, sizeof number), key_of(line));
}

static void map_double_key(mr_task *task, mr_bytes line)
{
    double number = (double)number_of(line) / 4;
    mr_emit(task, mr_bytes_of(&number, sizeof number), key_of(line));
}

/* Emits the line's key with the numbers from 0 up to its value. */
static void map_many(mr_task *task, mr_bytes line)
{
    for (int64_t i = 0, count = number_of(line); i < count; i++) {
        mr_emit_int(task, key_of(line), i);
    }
}

static void map_twice(mr_task *task, mr_bytes line)
{
    mr_emit(task, line, line);
}

static void add_up(mr_task *task, mr_bytes key, mr_values *values)
{
    int64_t sum = 0;
    for (mr_bytes value; mr_next_value(values, &value);) {
        sum += mr_as_int(value);
    }
    mr_emit_int(task, key, sum);
}

/* The sum of each value times its place, which tells their order. */
static void weigh(mr_task *task, mr_bytes key, mr_values *values)
{
    uint64_t sum = 0;
    uint64_t place = 0;
    for (mr_bytes value; mr_next_value(values, &value);) {
        sum += ++place * (uint64_t)mr_as_int(value);
    }
    mr_emit_int(task, key, (int64_t)sum);
    mr_count(task, "keys", 1);
}

static void take_first(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes value;
    if (mr_next_value(values, &value)) {
        mr_emit(task, key, value);
    }
}

/* Gives each key of a group, and its place in the group. */
static void number_keys(mr_task *task, mr_bytes key, mr_values *values)
{
    (void)key;
    int64_t place = 0;
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_emit_int(task, mr_value_key(values), place++);
    }
}

static uint32_t by_last_byte(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state;
    return (uint8_t)key.data[key.size - 1] % partitions;
}

static uint32_t past_the_end(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state, (void)key;
    return partitions;
}

static int backwards(void *state, mr_bytes a, mr_bytes b)
{
    (void)state;
    return mr_compare(b, a);
}

static mr_bytes first_word(void *state, mr_bytes key)
{
    (void)state;
    return key_of(key);
}

static void begin_tally(mr_task *task)
{
    mr_set_local(task, calloc(1, sizeof(int64_t)));
    mr_count(task, "begun", 1);
}

static void map_tally(mr_task *task, mr_bytes line)
{
    *(int64_t *)mr_local(task) += number_of(line);
}

static void end_tally(mr_task *task)
{
    mr_emit_int(task, mr_string("total"), *(int64_t *)mr_local(task));
    free(mr_local(task));
}

static void count_end(mr_task *task)
{
    mr_count(task, "ended", 1);
}

typedef struct variant {
    const char *name;
    mr_map_fn *map;
    mr_type key;
    mr_type value;
    mr_aggregate aggregate;
    mr_arrangement arrangement;
    mr_reduce_fn *combine;
    mr_reduce_fn *reduce;
    mr_partition_fn *partition;
    mr_compare_fn *compare;
    mr_group_fn *group;
} variant;

static const variant VARIANTS[] = {
    {"pairs", .map = map_pair},
    {"input-order", map_pair, .arrangement = MR_INPUT_ORDER},
    {"first", map_pair, .reduce = take_first},
    {"combine", map_int, .value = MR_INT64, .combine = add_up},
    {"sum", map_int, .aggregate = MR_SUM},
    {"min", map_int, .aggregate = MR_MIN},
    {"max", map_int, .aggregate = MR_MAX, .reduce = weigh},
    {"sum-double", map_quarter, .value = MR_DOUBLE, .aggregate = MR_SUM},
    {"min-double", map_quarter, .value = MR_DOUBLE, .aggregate = MR_MIN},
    {"max-double", map_quarter, .value = MR_DOUBLE, .aggregate = MR_MAX},
    {"weigh", map_int, .value = MR_INT64, .reduce = weigh},
    {"total-order", map_int, .value = MR_INT64, .arrangement = MR_TOTAL_ORDER, .reduce = weigh},
    {"partitioner", map_pair, .partition = by_last_byte},
    {"int-keys", map_int_key, .key = MR_INT64},
    {"double-keys", map_double_key, .key = MR_DOUBLE, .arrangement = MR_TOTAL_ORDER},
    {"fixed-keys", map_int_key, .key = MR_FIXED(8)},
    {"backwards", map_pair, .arrangement = MR_TOTAL_ORDER, .compare = backwards},
    {"groups", map_line, .reduce = number_keys, .group = first_word},
    {"ordered-groups", map_line, .arrangement = MR_TOTAL_ORDER, .reduce = number_keys,
     .group = first_word},
    {"hooks", map_tally, .aggregate = MR_SUM},
    {"many", map_many, .value = MR_INT64, .reduce = weigh},
    {"twice", map_twice, .reduce = take_first},
    {"no-map", .map = NULL},
    {"two-combiners", map_int, .aggregate = MR_SUM, .combine = add_up},
    {"undeclared-int", .map = map_int},
    {"wrong-size", map_pair, .key = MR_FIXED(99)},
    {"wild-partitioner", map_pair, .partition = past_the_end},
    {"group-alone", map_line, .group = first_word},
};

static void describe(mr_job *job, const variant *config)
{
    mr_job_set_map(job, config->map);
    mr_job_set_types(job, config->key, config->value);
    if (config->aggregate != 0) {
        mr_job_set_aggregate(job, config->aggregate);
    }
    mr_job_set_arrangement(job, config->arrangement);
    mr_job_set_combine(job, config->combine);
    mr_job_set_reduce(job, config->reduce);
    mr_job_set_partitioner(job, config->partition);
    mr_job_set_key_order(job, config->compare);
    mr_job_set_grouping(job, config->group);
    if (config->reduce == number_keys) {
        mr_job_set_result_types(job, MR_BYTES, MR_INT64);
    }
    if (config->map == map_tally) {
        mr_job_set_hooks(job, MR_MAP, begin_tally, end_tally);
        mr_job_set_hooks(job, MR_REDUCE, NULL, count_end);
    }
}

static void setup(mr_job *job)
{
    for (size_t i = 0; i < sizeof VARIANTS / sizeof *VARIANTS; i++) {
        if (strcmp(VARIANTS[i].name, mr_job_option(job, "variant")) == 0) {
            describe(job, &VARIANTS[i]);
            return;
        }
    }
    mr_job_refuse(job, "no such variant");
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("api_jobs");
    mr_job_add_argument(job, "variant", "Which job to run");
    mr_job_set_setup(job, setup);
    return mr_main(job, argc, argv);
}
