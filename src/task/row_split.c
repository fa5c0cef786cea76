#include "task/row_split.h"

#include <inttypes.h>
#include <stdio.h>

#include "task/item_split.h"
#include "task/task.h"

typedef struct row_delivery {
    const split_request *request;
    input_block block;
    uint64_t stride; /* above 1 for a sample */
    uint64_t rows;
    row_decoder *decoder; /* for a stage that takes batches */
} row_delivery;

void row_split_encode(const char *path, const part_summary *summary, uint64_t first_row,
                      buffer *out)
{
    buffer_put_string(out, path);
    part_summary_encode(summary, out);
    buffer_put_u64(out, first_row);
}

static bool deliver_block(row_delivery *to)
{
    to->block.position = to->block.offset;
    bool wanted = to->request->take(to->request->context, &to->block);
    to->block.starts_file = false;
    return wanted;
}

static bool deliver_batch(row_delivery *to, failure *why)
{
    to->block.batch = row_decoder_take(to->decoder, why);
    bool wanted = to->block.batch != NULL && deliver_block(to);
    to->block.batch_bytes = 0;
    return wanted;
}

static bool deliver_row(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    row_delivery *to = context;
    input_block *block = &to->block;
    uint64_t row = to->rows++;
    if (to->stride > 1 && row % to->stride != 0) {
        return true;
    }
    if (to->decoder == NULL) {
        block->offset = row;
        block->bytes = key;
        block->value = value;
        return deliver_block(to);
    }
    block->offset = block->batch_bytes == 0 ? row : block->offset;
    block->batch_bytes += key.size + value.size + 1;
    return (row_decoder_add(to->decoder, key, value) && to->stride == 1 &&
            !to->request->single_records) ||
           deliver_batch(to, why);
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
    request->task->first_row = cursor_u64(&in);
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
    mr_field pair[2];
    mr_schema columns = schema_columns(&schema, pair);
    if (job_takes_batches(shared->job) && (to.decoder = row_decoder_new(&columns, why)) == NULL) {
        return false;
    }
    record_sink sink = {deliver_row, &to};
    bool ok = stage_output_send(pass_rows_of(shared, shared->maker->number),
                                &(stage_partition){split, path, summary}, sink, why);
    if (ok && to.block.batch_bytes > 0) {
        deliver_batch(&to, why);
    }
    row_decoder_free(to.decoder);
    return !failure_is_set(why);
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
    case INPUT_ITEMS:
        item_split_describe(encoded, text, size);
        break;
    case INPUT_ROWS:
        snprintf(text, size, "partition %" PRIu32 " of the rows for stage %s", split, stage->name);
        break;
    }
}
