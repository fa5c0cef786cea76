#include "input/codec/compressor.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/array.h"

#ifdef HAVE_ISAL

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

typedef struct deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
} deflater;

static uint32_t crc_of(mr_bytes block)
{
    return crc32_gzip_refl(0, (const uint8_t *)block.data, block.size);
}

/* Appends raw deflate data to the frame, which has room. */
static bool add_deflated(compressor *self, mr_bytes block, failure *why)
{
    if (self->state == NULL && (self->state = malloc(sizeof(deflater))) == NULL) {
        return fail_memory(why);
    }
    deflater *state = self->state;
    struct isal_zstream *stream = &state->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf = state->tables;
    stream->level_buf_size = sizeof state->tables;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)block.data;
    stream->avail_in = (uint32_t)block.size;
    stream->next_out = (uint8_t *)self->frame.data + self->frame.size;
    /* With no more room than this, it stores what does not shrink. */
    stream->avail_out = (uint32_t)block.size + 64;
    int status = isal_deflate_stateless(stream);
    self->frame.size += stream->total_out;
    return status == COMP_OK || fail(why, "cannot compress with gzip: error %d", status);
}

#else

#include <zlib.h>

static uint32_t crc_of(mr_bytes block)
{
    return (uint32_t)crc32(0, (const Bytef *)block.data, (uInt)block.size);
}

static bool add_deflated(compressor *self, mr_bytes block, failure *why)
{
    z_stream stream = {.next_in = (Bytef *)block.data,
                       .avail_in = (uInt)block.size,
                       .next_out = (Bytef *)self->frame.data + self->frame.size,
                       .avail_out = (uInt)(self->frame.capacity - self->frame.size)};
    if (deflateInit2(&stream, 3, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
        return fail_memory(why);
    }
    int status = deflate(&stream, Z_FINISH);
    self->frame.size += stream.total_out;
    deflateEnd(&stream);
    return status == Z_STREAM_END || fail(why, "cannot compress with gzip: %s", zError(status));
}

#endif

static void store_little_endian(char *bytes, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (char)(number >> 8 * i);
    }
}

/* See the SAM specification, section 4.1. Any call may be a file's last, so each ends with the
 * empty block that marks the end; elsewhere, readers pass over it. */
static bool pack_gzip(compressor *self, mr_bytes text, failure *why)
{
    enum {
        HEADER_SIZE = 18, /* of which the last two bytes are the block's size */
        TRAILER_SIZE = 8,
        MOST_TEXT = 0xff00 /* fits in a block of 64 KiB even if it does not shrink */
    };
    static const char EMPTY_BLOCK[] =
        "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
    buffer *frame = &self->frame;
    size_t step = text.size > 0 ? divide_up(text.size, divide_up(text.size, MOST_TEXT)) : 0;
    for (size_t done = 0; done < text.size; done += step) {
        mr_bytes block = mr_bytes_of(text.data + done, min_u64(step, text.size - done));
        size_t start = frame->size;
        buffer_append(frame, EMPTY_BLOCK, HEADER_SIZE);
        if (!add_deflated(self, block, why)) {
            return false;
        }
        char trailer[TRAILER_SIZE];
        store_little_endian(trailer, (uint64_t)block.size << 32 | crc_of(block), sizeof trailer);
        buffer_append(frame, trailer, sizeof trailer);
        store_little_endian(frame->data + start + HEADER_SIZE - 2, frame->size - start - 1, 2);
    }
    buffer_append(frame, EMPTY_BLOCK, sizeof EMPTY_BLOCK - 1);
    return buffer_check(frame, why);
}

static bool pack_zstd(compressor *self, mr_bytes block, failure *why)
{
    if (self->state == NULL && (self->state = ZSTD_createCCtx()) == NULL) {
        return fail_memory(why);
    }
    size_t size = ZSTD_CCtx_setParameter(self->state, ZSTD_c_checksumFlag, 1);
    if (!ZSTD_isError(size)) {
        size = ZSTD_compress2(self->state, self->frame.data, self->frame.capacity, block.data,
                              block.size);
    }
    if (ZSTD_isError(size)) {
        return fail(why, "cannot compress with zstd: %s", ZSTD_getErrorName(size));
    }
    self->frame.size = size;
    return true;
}

bool compressor_pack(compressor *self, mr_bytes *block, failure *why)
{
    if (self->kind == COMPRESSION_NONE) {
        return true;
    }
    buffer_clear(&self->frame);
    /* More than either library adds to bytes that do not shrink. */
    if (buffer_reserve(&self->frame, block->size + block->size / 128 + 1024) == NULL) {
        return fail_memory(why);
    }
    bool ok = (self->kind == COMPRESSION_GZIP ? pack_gzip : pack_zstd)(self, *block, why);
    *block = buffer_bytes(&self->frame);
    return ok;
}

void compressor_free(compressor *self)
{
    if (self->kind == COMPRESSION_ZSTD) {
        ZSTD_freeCCtx(self->state);
    } else {
        free(self->state);
    }
    buffer_free(&self->frame);
}
