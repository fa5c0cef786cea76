#include "input/codec/compressor.h"

#include <stdlib.h>
#include <zstd.h>

#ifdef HAVE_ISAL

#include <isa-l/igzip_lib.h>

typedef struct deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
} deflater;

static bool pack_gzip(compressor *self, mr_bytes block, failure *why)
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
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)block.data;
    stream->avail_in = (uint32_t)block.size;
    stream->next_out = (uint8_t *)self->frame.data;
    stream->avail_out = (uint32_t)self->frame.capacity;
    int status = isal_deflate_stateless(stream);
    self->frame.size = stream->total_out;
    return status == COMP_OK || fail(why, "cannot compress with gzip: error %d", status);
}

#else

#include <zlib.h>

static bool pack_gzip(compressor *self, mr_bytes block, failure *why)
{
    z_stream stream = {.next_in = (Bytef *)block.data,
                       .avail_in = (uInt)block.size,
                       .next_out = (Bytef *)self->frame.data,
                       .avail_out = (uInt)self->frame.capacity};
    if (deflateInit2(&stream, 3, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
        return fail_memory(why);
    }
    int status = deflate(&stream, Z_FINISH);
    self->frame.size = stream.total_out;
    deflateEnd(&stream);
    return status == Z_STREAM_END || fail(why, "cannot compress with gzip: %s", zError(status));
}

#endif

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
