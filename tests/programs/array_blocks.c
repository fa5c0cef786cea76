/* Emits JSON for each block: the blocks of all the datasets, and with --join the joined dataset, if
 * the block is at the start of its first axis. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <millrace/millrace.h>

static void print_numbers(FILE *out, const char *name, const uint64_t *numbers, size_t count)
{
    fprintf(out, "\"%s\": [", name);
    for (size_t i = 0; numbers != NULL && i < count; i++) {
        fprintf(out, "%s%" PRIu64, i > 0 ? "," : "", numbers[i]);
    }
    fprintf(out, "], ");
}

static void print_values(FILE *out, const mr_array *values, const mr_array *like)
{
    fprintf(out, "[");
    double some[7];
    size_t count = values->element == MR_STRING ? values->count : 0;
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s\"%s\"", i > 0 ? "," : "", ((const char *const *)values->data)[i]);
    }
    for (size_t at = 0; values->element != MR_STRING; at += count) {
        count = like != NULL ? mr_array_broadcast(values, like, at, some, 7)
                             : mr_array_doubles(values, at, some, 7);
        for (size_t i = 0; i < count; i++) {
            fprintf(out, isnan(some[i]) ? "%sNaN" : "%s%.17g", at + i > 0 ? "," : "", some[i]);
        }
        if (count == 0) {
            break;
        }
    }
    fprintf(out, "]");
}

static void print_variable(FILE *out, const mr_variable *variable)
{
    fprintf(out, "{\"name\": \"%s\", \"element\": %d, ", variable->name, variable->element);
    print_numbers(out, "shape", variable->shape, variable->dimensions);
    fprintf(out, "\"dimensions\": ");
    mr_array values = {
        .element = MR_STRING, .data = variable->dimension_names, .count = variable->dimensions};
    print_values(out, &values, NULL);
    fprintf(out, ", \"attributes\": {");
    for (size_t i = 0; i < variable->attribute_count; i++) {
        const mr_attribute *each = &variable->attributes[i];
        fprintf(out, "%s\"%s\": ", i > 0 ? "," : "", each->name);
        values = (mr_array){.element = each->element, .data = each->data, .count = each->count};
        print_values(out, &values, NULL);
    }
    values = (mr_array){
        .element = variable->element, .data = variable->data, .count = variable->data != NULL};
    for (unsigned i = 0; i < variable->dimensions; i++) {
        values.count *= variable->shape[i];
    }
    fprintf(out, "}, \"data\": ");
    print_values(out, &values, NULL);
    fprintf(out, ", \"times\": [");
    for (size_t i = 0; variable->times != NULL && i < values.count; i++) {
        mr_time time = variable->times[i];
        fprintf(out, "%s[%d,%d,%d,%d,%d,%d,%d]", i > 0 ? "," : "", time.year, time.month, time.day,
                time.hour, time.minute, time.second, time.day_of_year);
    }
    fprintf(out, "], \"coordinates\": {");
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        fprintf(out, "%s\"%s\": ", i > 0 ? "," : "", variable->coordinates[i].name);
        print_variable(out, &variable->coordinates[i]);
    }
    fprintf(out, "}}");
}

static void print_block(FILE *out, const mr_array *block, const mr_array *first, bool is_brief)
{
    fprintf(out, "{");
    print_numbers(out, "start", block->start, block->dimensions);
    print_numbers(out, "shape", block->shape, block->dimensions);
    print_numbers(out, "whole", block->dataset_shape, block->dimensions);
    double sum = 0;
    double value = 0;
    for (size_t i = 0; is_brief && mr_array_doubles(block, i, &value, 1) == 1; i++) {
        sum += value;
    }
    fprintf(out, "\"sum\": %.17g", sum);
    if (!is_brief) {
        fprintf(out, ", \"data\": ");
        print_values(out, block, NULL);
        fprintf(out, ", \"broadcast\": ");
        print_values(out, block, first);
    }
    fprintf(out, "}");
}

static bool only_sums;

static void map(mr_task *task, mr_bytes bytes)
{
    (void)bytes;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out == NULL) {
        abort();
    }
    fprintf(out, "{\"path\": \"%s\", \"blocks\": [", mr_path(task));
    for (size_t i = 0; mr_block_array_at(task, i) != NULL; i++) {
        fprintf(out, "%s", i > 0 ? "," : "");
        print_block(out, mr_block_array_at(task, i), mr_block_array(task), only_sums);
    }
    fprintf(out, "], \"joined\": ");
    const mr_variable *joined = mr_task_variable(task, 0);
    if (joined != NULL && mr_block_array(task)->start[0] == 0) {
        print_variable(out, joined);
    } else {
        fprintf(out, "null");
    }
    fprintf(out, "}");
    fclose(out);
    mr_emit(task, mr_string("block"), mr_bytes_of(text, size));
    free(text);
}

static void setup(mr_job *job)
{
    for (size_t i = 0; mr_job_option_at(job, "dataset", i) != NULL; i++) {
        mr_job_add_dataset(job, mr_job_option_at(job, "dataset", i));
    }
    if (mr_job_option(job, "join") != NULL) {
        mr_job_join_datasets(job);
    }
    if (mr_job_option(job, "partial") != NULL) {
        mr_job_allow_partial_rows(job);
    }
    mr_job_set_raw_values(job, mr_job_option(job, "raw") != NULL);
    only_sums = mr_job_option(job, "sums") != NULL;
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("array_blocks");
    mr_job_add_option(job, "dataset", 0, "PATH", "A dataset to read");
    mr_job_add_option(job, "join", 0, NULL, "Join the files");
    mr_job_add_option(job, "partial", 0, NULL, "Allow partial rows");
    mr_job_add_option(job, "raw", 0, NULL, "List the stored values");
    mr_job_add_option(job, "sums", 0, NULL, "List the sum of each block instead of its values");
    mr_job_set_map(job, map);
    mr_job_set_setup(job, setup);
    return mr_main(job, argc, argv);
}
