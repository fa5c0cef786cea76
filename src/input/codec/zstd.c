#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/array.h"
#include "input/codec/frames.h"

typedef struct zstd_decoder {
    frame_reader frames;
    ZSTD_DCtx *state;
} zstd_decoder;

uint64_t zstd_frame_content_size(mr_bytes frame)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    return size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR ? 0 : size;
}

/* The library's stable interface does not tell this: see RFC 8878, section 3.1.1.1. */
static uint64_t frame_window(mr_bytes frame)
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

static bool zstd_begin(void *context, failure *why)
{
    zstd_decoder *decoder = context;
    codec_input *input = decoder->frames.input;
    ZSTD_DCtx_reset(decoder->state, ZSTD_reset_session_only);
    return input->reserve_window(input, frame_window(input->pending), why);
}

static bool zstd_step(void *context, unpack_step *step, failure *why)
{
    ZSTD_inBuffer in = {step->in.data, step->in.size, 0};
    ZSTD_outBuffer out = {step->out, step->room, 0};
    size_t outcome = ZSTD_decompressStream(((zstd_decoder *)context)->state, &out, &in);
    if (ZSTD_isError(outcome)) {
        return ZSTD_getErrorCode(outcome) == ZSTD_error_memory_allocation
                   ? fail_memory(why)
                   : refuse(why, "%s", ZSTD_getErrorName(outcome));
    }
    unpack_step_advance(step, in.pos, out.pos);
    step->frame_ended = outcome == 0;
    return true;
}

static void *zstd_open(codec_input *input, failure *why)
{
    zstd_decoder *decoder = array_new(1, sizeof *decoder, why);
    if (decoder == NULL || (decoder->state = ZSTD_createDCtx()) == NULL) {
        free(decoder);
        fail_memory(why);
        return NULL;
    }
    /* Each frame's window is weighed against --memory instead. */
    ZSTD_DCtx_setParameter(decoder->state, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    decoder->frames = (frame_reader){
        .format = &ZSTD_CODEC, .input = input, .begin = zstd_begin, .step = zstd_step};
    return decoder;
}

static void zstd_close(void *context)
{
    ZSTD_freeDCtx(((zstd_decoder *)context)->state);
    free(context);
}

const codec ZSTD_CODEC = {"zstd file", zstd_open, NULL, frames_read, zstd_close};
