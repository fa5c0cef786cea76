#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/array.h"
#include "base/quantity.h"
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

/* Reads as zeros what lies past the end. */
static bool peek(const stored_file *file, uint64_t offset, uint8_t *bytes, size_t size,
                 failure *why)
{
    memset(bytes, 0, size);
    return offset >= file->size ||
           file->read(file->context, bytes, min_u64(size, file->size - offset), offset, why);
}

static bool pass_skippable_frames(const stored_file *file, uint64_t *offset, failure *why)
{
    uint8_t header[8];
    while (peek(file, *offset, header, sizeof header, why)) {
        if ((little_endian(header, 4) & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START) {
            return true;
        }
        *offset += sizeof header + little_endian(header + 4, 4);
    }
    return false;
}

/* A frame states only its unpacked size, but each of its blocks states where the next one is: see
 * RFC 8878, section 3.1.1. The skippable frames on either side count as part of it. */
static bool zstd_measure(const stored_file *file, uint64_t offset, frame_size *size, failure *why)
{
    enum {
        LARGEST = 128 * MIB,
        LONGEST_HEADER = 18,
        RUN_OF_ONE_BYTE = 1
    };
    static const uint8_t DICTIONARY_ID_SIZES[] = {0, 1, 2, 4};
    uint8_t header[LONGEST_HEADER];
    uint64_t at = offset;
    if (!pass_skippable_frames(file, &at, why) || !peek(file, at, header, sizeof header, why)) {
        return false;
    }
    uint64_t unpacked = ZSTD_getFrameContentSize(header, sizeof header);
    if (unpacked > LARGEST) { /* or unknown */
        return true;
    }
    unsigned flags = header[4];
    bool has_window = (flags & 0x20) == 0;
    at += 5U + has_window + DICTIONARY_ID_SIZES[flags & 3] + (1U << (flags >> 6));
    for (uint64_t block = 0; (block & 1) == 0 && at <= file->size;) {
        if (!peek(file, at, header, 3, why)) {
            return false;
        }
        block = little_endian(header, 3);
        if (block == 0) { /* legal, but far more likely a hole in the file */
            return true;
        }
        at += 3 + ((block >> 1 & 3) == RUN_OF_ONE_BYTE ? 1 : block >> 3);
    }
    at += flags & 4; /* the checksum's size, if there is one */
    bool ok = pass_skippable_frames(file, &at, why);
    if (at <= file->size) {
        *size = (frame_size){at - offset, unpacked};
    }
    return ok;
}

const codec ZSTD_CODEC = {"zstd file", zstd_open, NULL, frames_read, zstd_close, zstd_measure};
