#include "task/row_split.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct row_delivery {
    const split_request *request;
    input_block block;
    uint64_t stride; /* above 1 for a sample */
} row_delivery;

void row_split_encode(const char *path, const part_summary *summary, buffer *out)
{
    buffer_put_string(out, path);
    part_summary_encode(summary, out);
}

static bool deliver_row(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)why;
    row_delivery *to = context;
    input_block *block = &to->block;
    bool wanted = true;
    if (to->stride == 1 || block->position % to->stride == 0) {
        block->bytes = key;
        block->value = value;
        wanted = to->request->take(to->request->context, block);
        block->starts_file = false;
    }
    block->offset = ++block->position;
    return wanted;
}

bool row_split_read(const pass *shared, uint32_t split, const split_request *request, failure *why)
{
    enum {
        ROWS_PER_SAMPLE_BLOCK = 32
    };
    cursor in = cursor_over(request->split);
    const char *path = cursor_string(&in);
    part_summary summary;
    part_summary_decode(&in, &summary);
    if (!cursor_check(&in, "a split of rows", why)) {
        return false;
    }
    result_schema schema = job_result_schema(shared->maker);
    row_origin origin = {schema.key, schema.value, shared->maker->name};
    uint64_t samples = (uint64_t)request->sample_blocks * ROWS_PER_SAMPLE_BLOCK;
    row_delivery to = {
        .request = request,
        .block = {.shape = MR_ONE_RECORD, .path = origin.job, .starts_file = true, .row = &origin},
        .stride = samples > 0 ? summary.rows / samples + 1 : 1};
    record_sink sink = {deliver_row, &to};
    return *path != '\0' ? stage_output_read_file(path, &summary, sink, why)
                         : stage_output_read(shared->rows_in, split, sink, why);
}

void pass_describe_split(const mr_job *stage, uint32_t split, mr_bytes encoded, char *text,
                         size_t size)
{
    switch (job_input_kind(stage)) {
    case INPUT_FILES:
        split_describe(encoded, text, size);
        break;
    case INPUT_SOURCE:
        snprintf(text, size, "the source on rank %" PRIu32, split);
        break;
    case INPUT_ROWS:
        snprintf(text, size, "partition %" PRIu32 " of the rows for stage %s", split, stage->name);
        break;
    }
}
