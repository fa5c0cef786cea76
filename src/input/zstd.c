#include <zstd.h>
#include <zstd_errors.h>

#include "base/array.h"
#include "input/unpack.h"

zstd_decoder *zstd_decoder_new(failure *why)
{
    zstd_decoder *decoder = ZSTD_createDCtx();
    if (decoder == NULL) {
        fail_memory(why);
        return NULL;
    }
    /* The caller weighs each frame's window against --memory. */
    ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return decoder;
}

void zstd_decoder_begin(zstd_decoder *decoder)
{
    ZSTD_DCtx_reset(decoder, ZSTD_reset_session_only);
}

bool zstd_decoder_step(zstd_decoder *decoder, unpack_step *step, failure *why)
{
    ZSTD_inBuffer in = {step->in.data, step->in.size, 0};
    ZSTD_outBuffer out = {step->out, step->room, 0};
    size_t outcome = ZSTD_decompressStream(decoder, &out, &in);
    if (ZSTD_isError(outcome)) {
        return ZSTD_getErrorCode(outcome) == ZSTD_error_memory_allocation
                   ? fail_memory(why)
                   : refuse(why, "%s", ZSTD_getErrorName(outcome));
    }
    unpack_step_advance(step, in.pos, out.pos);
    step->frame_ended = outcome == 0;
    return true;
}

size_t zstd_decoder_memory(const zstd_decoder *decoder)
{
    return ZSTD_sizeof_DCtx(decoder);
}

void zstd_decoder_free(zstd_decoder *decoder)
{
    ZSTD_freeDCtx(decoder);
}

uint64_t zstd_frame_content_size(mr_bytes frame)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    return size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR ? 0 : size;
}

/* The library's stable interface does not tell this: see RFC 8878, section 3.1.1.1. */
uint64_t zstd_frame_window(mr_bytes frame)
{
    enum {
        SINGLE_SEGMENT = 0x20
    };
    const uint8_t *header = (const uint8_t *)frame.data;
    if (frame.size < 6 || header[0] != (ZSTD_MAGICNUMBER & 0xff)) {
        return 0;
    }
    uint64_t content = zstd_frame_content_size(frame);
    if ((header[4] & SINGLE_SEGMENT) != 0) {
        return content;
    }
    uint64_t base = UINT64_C(1024) << (header[5] >> 3);
    uint64_t window = base + base / 8 * (header[5] & 7);
    return content > 0 ? min_u64(content, window) : window;
}
