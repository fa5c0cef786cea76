/* Puts rows or lines in a random order. The first stage only counts them, so that the second can
 * sort each by a hash of the seed and its number in the whole input. */
#include "jobs.h"
#include "setup.h"
#include "table/keyed_rows.h"
#include "table/table_names.h"

typedef struct shuffling {
    mr_job *sorting; /* the second stage */
    uint64_t seed;
    keyed_rows rows;
    job_buffer keys;
} shuffling;

static void shuffling_free(void *state)
{
    shuffling *shuffle = state;
    keyed_rows_free(&shuffle->rows);
    free(shuffle->keys.data);
    free(shuffle);
}

/* The finaliser of SplitMix64. It is a bijection, so no two rows get the same key. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static int64_t random_key(const shuffling *shuffle, uint64_t row)
{
    uint64_t seed = shuffle->seed;
    return (int64_t)mix(mix(row * UINT64_C(0x9e3779b97f4a7c15) + seed) ^ (seed << 32 | seed >> 32));
}

/* Keys are uniform, so equal ranges need no sample. */
static uint32_t partition_by_range(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state;
    uint64_t high_bits = ((uint64_t)mr_as_int(key) >> 32) ^ UINT64_C(1) << 31;
    return (uint32_t)(high_bits * partitions >> 32);
}

static void copy_line(mr_task *task, mr_bytes line)
{
    mr_emit(task, line, mr_no_value());
}

static void map_line(mr_task *task, mr_bytes line, mr_bytes no_value)
{
    (void)no_value;
    int64_t key = random_key(mr_state(task), mr_row_number(task));
    mr_emit(task, mr_bytes_of(&key, sizeof key), line);
}

static void restore_line(mr_task *task, mr_bytes key, mr_bytes line)
{
    (void)key;
    copy_line(task, line);
}

static void map_rows(mr_task *task, const mr_batch *batch)
{
    shuffling *shuffle = mr_state(task);
    int64_t *keys =
        (int64_t *)(void *)job_buffer_reserve(task, &shuffle->keys, batch->rows * sizeof *keys);
    if (keys == NULL) {
        return;
    }
    uint64_t first = mr_row_number(task);
    for (size_t i = 0; i < batch->rows; i++) {
        keys[i] = random_key(shuffle, first + i);
    }
    shuffle->rows.shuffled.columns[0] = (mr_column){.data = keys};
    mr_emit_batch(task, projection_apply(&shuffle->rows.shuffled, batch));
}

static void restore_rows(mr_task *task, const mr_batch *batch, const bool *starts_group)
{
    (void)starts_group;
    shuffling *shuffle = mr_state(task);
    mr_emit_batch(task, projection_apply(&shuffle->rows.restored, batch));
}

static void bind(mr_job *job)
{
    shuffling *shuffle = mr_job_state(job);
    mr_schema input = *mr_job_table_schema(job, 0);
    input.key_count = 0;
    mr_job_set_schema(job, &input);
    keyed_rows_free(&shuffle->rows);
    projection *shuffled = &shuffle->rows.shuffled;
    projection_add(job, shuffled, (mr_field){.name = "key", .type = MR_INT64}, NO_SOURCE);
    shuffled->schema.key_count = shuffled->schema.count;
    keyed_rows_declare(shuffle->sorting, &shuffle->rows, &input);
    mr_job_set_batch_reduce(shuffle->sorting, restore_rows, 0);
}

static void setup_lines(mr_job *job, mr_job *sorting)
{
    if (job_table_option(job) != NULL) {
        mr_job_refuse(job, "--%s is for tables, and does not go with --lines",
                      job_table_option(job));
    }
    mr_job_set_types(job, MR_BYTES, MR_NONE);
    mr_job_set_map(job, copy_line);
    mr_job_set_row_map(sorting, map_line);
    mr_job_set_types(sorting, MR_INT64, MR_BYTES);
    mr_job_set_rewrite(sorting, restore_line);
    mr_job_set_result_types(sorting, MR_BYTES, MR_NONE);
    mr_job_keep_part_order(sorting);
}

static void setup(mr_job *job)
{
    shuffling *shuffle = job_new_state(job, sizeof *shuffle, shuffling_free);
    if (shuffle == NULL) {
        return;
    }
    if (!job_has_option(job, "seed")) {
        mr_job_refuse(job, "shuffle needs --seed N, which decides the order");
    }
    shuffle->seed = mix((uint64_t)mr_job_int_option(job, "seed", INT64_MIN, INT64_MAX, 0) + 1);
    shuffle->sorting = mr_job_add_stage(job, "sort");
    mr_job_set_partitioner(shuffle->sorting, partition_by_range);
    if (job_has_option(job, "lines") && job_has_option(job, "table")) {
        mr_job_refuse(job, "give --lines or --table, not both");
    } else if (!job_has_option(job, "table")) {
        setup_lines(job, shuffle->sorting);
    } else {
        mr_job_set_bind(job, bind);
        mr_job_set_batch_map(job, mr_emit_batch);
        mr_job_set_batch_map(shuffle->sorting, map_rows);
    }
}

static void choose_lines_or_table(mr_job *job, const mr_command_line *typed)
{
    if (job_has_option(job, "lines") || job_has_option(job, "table")) {
        return;
    }
    /* Ranks must agree, so they cannot go by what each has on its own disk. */
    if (job_has_option(job, "local-input") || job_has_option(job, "files-from")) {
        mr_job_refuse(job, "with --local-input or --files-from, shuffle needs --lines or --table");
        return;
    }
    const char *include = mr_job_option(job, "include");
    bool is_table = job_table_option(job) != NULL || (include != NULL && is_table_name(include));
    for (size_t i = 0; i < typed->operand_count && include == NULL && !is_table; i++) {
        is_table = path_names_table(typed->operands[i]);
    }
    if (is_table) {
        mr_job_set_option(job, "table", NULL);
    }
}

mr_job *shuffle_job(void)
{
    mr_job *job = mr_job_new("shuffle");
    mr_job_set_help(job, "Put the rows of a table, or lines, in a random order.",
                    "millrace shuffle --seed 1 samples.csv -o shuffled.csv\n"
                    "millrace shuffle --ranks 4 --seed 7 --reducers 64 corpus --format txt "
                    "-o shards");
    mr_job_add_option(job, "seed", 0, "N", "The number that decides the order");
    mr_job_add_option(job, "lines", 0, NULL,
                      "Shuffle lines as they are, whatever the files' names");
    mr_job_add_option(job, "table", 0, NULL, "Shuffle rows of a table, whatever the files' names");
    mr_job_set_command_line_hook(job, choose_lines_or_table);
    mr_job_add_table_options(job);
    mr_job_set_setup(job, setup);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    return job;
}
