#include "input/codec/xz_module.h"

#include <lzma.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/module.h"
#include "base/quantity.h"

/* That is a few hundred thousand blocks. */
#define LARGEST_INDEX (2 * MIB)

/* Leaves `index` NULL unless the file is one stream with a sound header, index and footer. */
static bool read_index(const stored_file *file, lzma_index **index, failure *why)
{
    uint8_t header[LZMA_STREAM_HEADER_SIZE];
    uint8_t footer[LZMA_STREAM_HEADER_SIZE];
    lzma_stream_flags first;
    lzma_stream_flags last;
    uint64_t end = file->size - sizeof footer;
    if (file->size < sizeof header + sizeof footer ||
        !file->read(file->context, header, sizeof header, 0, why) ||
        !file->read(file->context, footer, sizeof footer, end, why) ||
        lzma_stream_header_decode(&first, header) != LZMA_OK ||
        lzma_stream_footer_decode(&last, footer) != LZMA_OK ||
        lzma_stream_flags_compare(&first, &last) != LZMA_OK ||
        last.backward_size > min_u64(end, LARGEST_INDEX)) {
        return !failure_is_set(why);
    }
    size_t size = last.backward_size;
    uint8_t *stored = array_new(size, 1, why);
    bool ok = stored != NULL && file->read(file->context, stored, size, end - size, why);
    uint64_t memory = UINT64_MAX;
    size_t used = 0;
    if (ok && lzma_index_buffer_decode(index, &memory, NULL, stored, &used, size) == LZMA_OK &&
        (used != size || lzma_index_file_size(*index) != file->size)) {
        lzma_index_end(*index, NULL);
        *index = NULL;
    }
    free(stored);
    return ok;
}

static bool list_blocks(const stored_file *file, seek_point_fn *visit, void *context, failure *why)
{
    lzma_index *index = NULL;
    if (!read_index(file, &index, why) || index == NULL) {
        return !failure_is_set(why);
    }
    seek_point point = {LZMA_STREAM_HEADER_SIZE, 0};
    visit(context, point);
    lzma_index_iter blocks;
    lzma_index_iter_init(&blocks, index);
    while (!lzma_index_iter_next(&blocks, LZMA_INDEX_ITER_BLOCK)) {
        point.stored += blocks.block.total_size;
        point.unpacked += blocks.block.uncompressed_size;
        visit(context, point);
    }
    lzma_index_end(index, NULL);
    return true;
}

typedef struct block_decoder {
    codec_input *input;
    lzma_stream stream;
    lzma_block block; /* the stream writes to it */
    bool in_block;
} block_decoder;

static void take(codec_input *input, size_t size)
{
    input->pending = mr_bytes_of(input->pending.data + size, input->pending.size - size);
}

static void *open_blocks(codec_input *input, failure *why)
{
    lzma_stream_flags flags;
    if (input->pending.size < LZMA_STREAM_HEADER_SIZE ||
        lzma_stream_header_decode(&flags, (const uint8_t *)input->pending.data) != LZMA_OK) {
        refuse(why, "its header is truncated or invalid");
        return NULL;
    }
    take(input, LZMA_STREAM_HEADER_SIZE);
    block_decoder *self = array_new(1, sizeof *self, why);
    if (self != NULL) {
        self->input = input;
        self->block.check = flags.check;
    }
    return self;
}

static bool check(lzma_ret outcome, failure *why)
{
    if (outcome == LZMA_MEM_ERROR) {
        return fail_memory(why);
    }
    return outcome == LZMA_OK || outcome == LZMA_STREAM_END ||
           refuse(why, outcome == LZMA_BUF_ERROR ? "it is truncated" : "invalid data");
}

static bool begin_block(block_decoder *self, failure *why)
{
    codec_input *input = self->input;
    const uint8_t *header = (const uint8_t *)input->pending.data;
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
    lzma_block *block = &self->block;
    *block = (lzma_block){.header_size = lzma_block_header_size_decode(header[0]),
                          .check = block->check,
                          .filters = filters};
    if (!check(block->header_size <= input->pending.size
                   ? lzma_block_header_decode(block, NULL, header)
                   : LZMA_BUF_ERROR,
               why)) {
        return false;
    }
    take(input, block->header_size);
    uint64_t window = 0;
    for (const lzma_filter *filter = filters; filter->id != LZMA_VLI_UNKNOWN; filter++) {
        if (filter->id == LZMA_FILTER_LZMA2) {
            window = ((const lzma_options_lzma *)filter->options)->dict_size;
        }
    }
    self->in_block = input->reserve_window(input, min_u64(window, block->uncompressed_size), why) &&
                     check(lzma_block_decoder(&self->stream, block), why);
    for (const lzma_filter *filter = filters; filter->id != LZMA_VLI_UNKNOWN; filter++) {
        free(filter->options);
    }
    block->filters = NULL;
    return self->in_block;
}

static bool read_blocks(void *decoder, char *data, size_t size, size_t *got, failure *why)
{
    block_decoder *self = decoder;
    codec_input *input = self->input;
    lzma_stream *stream = &self->stream;
    bool ok = true;
    for (*got = 0; ok && *got < size && (ok = input->fill(input, why));) {
        if (self->in_block) {
            stream->next_in = (const uint8_t *)input->pending.data;
            stream->avail_in = input->pending.size;
            stream->next_out = (uint8_t *)data + *got;
            stream->avail_out = size - *got;
            lzma_ret outcome = lzma_code(stream, LZMA_RUN);
            take(input, input->pending.size - stream->avail_in);
            *got = size - stream->avail_out;
            self->in_block = outcome == LZMA_OK;
            ok = check(outcome, why);
        } else if (input->pending.size > 0) {
            ok = begin_block(self, why);
        } else {
            break;
        }
    }
    return ok;
}

static void close_blocks(void *decoder)
{
    lzma_end(&((block_decoder *)decoder)->stream);
    free(decoder);
}

MODULE_EXPORT const xz_module millrace_module = {list_blocks, open_blocks, read_blocks,
                                                 close_blocks};
