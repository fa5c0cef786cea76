/* Handing one file's blocks to whoever asked for the split. */
#ifndef INPUT_DELIVERY_H
#define INPUT_DELIVERY_H

#include "base/array.h"
#include "input/input.h"

enum {
    SAMPLE_BLOCK_SIZE = 4096,
    SAMPLE_REACH = 64 * 1024 * 1024, /* how far sampling reads into what cannot seek */
    POSITION_OFFSET_BITS = 52        /* a position has the file's place in the split above these */
};

typedef struct delivery {
    const split_request *request;
    const char *path;
    uint64_t first_position;
    uint64_t passed;       /* the progress through an archive's earlier members */
    uint64_t end;          /* the progress at which the latest reading ended */
    const row_origin *row; /* these go into the block as they are */
    mr_bytes value;
    const mr_array *array;
    const mr_batch *batch;
    size_t table;
    uint64_t batch_bytes;
    uint64_t records_left_out;
    bool started;   /* a block of this file has gone out */
    bool finished;  /* this reading has given enough */
    bool cancelled; /* no more of the split is wanted */

    /* To sample what cannot seek: of every `stride` bytes only the first few go out. */
    uint64_t stride;
    uint64_t sample_end;
} delivery;

/* `progress` grows through the file. False once no more is wanted. */
static inline bool deliver_at(delivery *to, mr_bytes bytes, mr_shape shape, uint64_t offset,
                              uint64_t progress)
{
    progress += to->passed;
    if (to->stride > 0) {
        bool has_begun = to->started || to->passed > 0;
        to->finished = progress >= to->sample_end && has_begun;
        if (to->finished || (has_begun && progress % to->stride >= SAMPLE_BLOCK_SIZE)) {
            return !to->finished;
        }
    }
    input_block block = {
        .bytes = bytes,
        .shape = shape,
        .path = to->path,
        .starts_file = !to->started,
        .offset = offset,
        .position = to->first_position + progress,
        .row = to->row,
        .value = to->value,
        .array = to->array,
        .batch = to->batch,
        .table = to->table,
        .batch_bytes = to->batch_bytes,
        .records_left_out = to->records_left_out,
    };
    to->records_left_out = 0;
    to->started = true;
    to->cancelled = !to->request->take(to->request->context, &block);
    to->finished = to->cancelled;
    return !to->finished;
}

/* Marks the start of a file, where the format asks for that. False once no more is wanted. */
static inline bool announce_file(const input_format *format, delivery *to)
{
    if (format->announces_files && to->request->sample_blocks == 0) {
        input_block block = {
            .path = to->path, .position = to->first_position + to->passed, .is_announcement = true};
        to->cancelled = !to->request->take(to->request->context, &block);
        to->finished = to->cancelled;
    }
    return !to->finished;
}

/* Makes the delivery pass only `blocks` stretches of about `size` bytes read in turn. */
static inline void delivery_sample(delivery *to, uint64_t size, uint64_t blocks)
{
    to->stride = max_u64(min_u64(size, SAMPLE_REACH) / blocks, SAMPLE_BLOCK_SIZE);
    to->sample_end = to->stride * blocks;
}

static inline bool deliver(delivery *to, mr_bytes bytes, mr_shape shape, uint64_t offset)
{
    return deliver_at(to, bytes, shape, offset, offset);
}

#endif
