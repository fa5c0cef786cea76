/* gzip through ISA-L, which is the faster, or else through zlib. */
#include <stdlib.h>

#include "base/array.h"
#include "input/codec/frames.h"

#ifdef HAVE_ISAL

#include <isa-l/igzip_lib.h>

typedef struct inflater {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool in_header;
} inflater;

static bool inflater_init(inflater *decoder)
{
    (void)decoder;
    return true;
}

static void inflater_begin(inflater *decoder)
{
    isal_inflate_init(&decoder->state);
    isal_gzip_header_init(&decoder->header);
    decoder->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    decoder->in_header = true;
}

static bool inflater_step(inflater *decoder, unpack_step *step, failure *why)
{
    struct inflate_state *state = &decoder->state;
    uint32_t room = (uint32_t)min_u64(step->room, INT32_MAX);
    state->next_in = (uint8_t *)step->in.data;
    state->avail_in = (uint32_t)step->in.size;
    state->next_out = (uint8_t *)step->out;
    state->avail_out = room;
    int outcome = ISAL_DECOMP_OK;
    if (decoder->in_header) {
        /* isal_inflate can read a header too, but loses its place in one that spans two calls. */
        outcome = isal_read_gzip_header(state, &decoder->header);
        decoder->in_header = outcome != ISAL_DECOMP_OK;
    }
    if (!decoder->in_header) {
        outcome = isal_inflate(state);
    }
    if (outcome != ISAL_DECOMP_OK && outcome != ISAL_END_INPUT) { /* its counts are now invalid */
        return refuse(why, outcome == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid data");
    }
    unpack_step_advance(step, step->in.size - state->avail_in, room - state->avail_out);
    step->frame_ended = state->block_state == ISAL_BLOCK_FINISH;
    return true;
}

static void inflater_end(inflater *decoder)
{
    (void)decoder;
}

#else

#define ZLIB_CONST
#include <zlib.h>

typedef struct inflater {
    z_stream state;
} inflater;

static bool inflater_init(inflater *decoder)
{
    enum {
        GZIP_WRAPPER = 16
    };
    return inflateInit2(&decoder->state, GZIP_WRAPPER + MAX_WBITS) == Z_OK;
}

static void inflater_begin(inflater *decoder)
{
    inflateReset(&decoder->state);
}

static bool inflater_step(inflater *decoder, unpack_step *step, failure *why)
{
    z_stream *state = &decoder->state;
    uInt room = (uInt)min_u64(step->room, INT32_MAX);
    state->next_in = (const Bytef *)step->in.data;
    state->avail_in = (uInt)step->in.size;
    state->next_out = (Bytef *)step->out;
    state->avail_out = room;
    int outcome = inflate(state, Z_NO_FLUSH);
    unpack_step_advance(step, step->in.size - state->avail_in, room - state->avail_out);
    step->frame_ended = outcome == Z_STREAM_END;
    if (outcome == Z_MEM_ERROR) {
        return fail_memory(why);
    }
    return outcome == Z_OK || outcome == Z_STREAM_END || outcome == Z_BUF_ERROR ||
           refuse(why, "%s", state->msg != NULL ? state->msg : "invalid data");
}

static void inflater_end(inflater *decoder)
{
    inflateEnd(&decoder->state);
}

#endif

typedef struct gzip_decoder {
    frame_reader frames;
    inflater inflater;
    bool is_bgzf; /* the latest member */
} gzip_decoder;

/* A BGZF block has its size in the subfield BC of its extra field: see the SAM specification,
 * section 4.1. Any other member gives 0. */
static size_t bgzf_block_size(mr_bytes header)
{
    enum {
        HAS_EXTRA = 4,
        EXTRA_START = 12
    };
    if (header.size < EXTRA_START || (header.data[3] & HAS_EXTRA) == 0) {
        return 0;
    }
    size_t end = min_u64(EXTRA_START + little_endian(header.data + 10, 2), header.size);
    for (size_t at = EXTRA_START; at + 6 <= end; at += 4 + little_endian(header.data + at + 2, 2)) {
        if (memcmp(header.data + at, "BC\2\0", 4) == 0) {
            return little_endian(header.data + at + 4, 2) + 1;
        }
    }
    return 0;
}

static bool gzip_measure(const stored_file *file, uint64_t offset, frame_size *size, failure *why)
{
    enum {
        EMPTY_BLOCK_SIZE = 28
    };
    char bytes[64];
    mr_bytes header = mr_bytes_of(bytes, min_u64(sizeof bytes, file->size - offset));
    if (!file->read(file->context, bytes, header.size, offset, why)) {
        return false;
    }
    size_t stored = codec_detect("", header) == &GZIP_CODEC ? bgzf_block_size(header) : 0;
    if (stored < EMPTY_BLOCK_SIZE || stored > file->size - offset) {
        return true;
    }
    bool ok = file->read(file->context, bytes, 4, offset + stored - 4, why);
    *size = (frame_size){stored, little_endian(bytes, 4)};
    return ok;
}

static bool gzip_begin(void *context, failure *why)
{
    (void)why;
    gzip_decoder *decoder = context;
    decoder->is_bgzf = bgzf_block_size(decoder->frames.input->pending) > 0;
    inflater_begin(&decoder->inflater);
    return true;
}

static bool gzip_step(void *context, unpack_step *step, failure *why)
{
    return inflater_step(&((gzip_decoder *)context)->inflater, step, why);
}

static void *gzip_open(codec_input *input, failure *why)
{
    gzip_decoder *decoder = array_new(1, sizeof *decoder, why);
    if (decoder == NULL || !inflater_init(&decoder->inflater)) {
        free(decoder);
        fail_memory(why);
        return NULL;
    }
    decoder->frames = (frame_reader){
        .format = &GZIP_CODEC, .input = input, .begin = gzip_begin, .step = gzip_step};
    return decoder;
}

static bool gzip_read(void *context, char *data, size_t size, size_t *got, failure *why)
{
    gzip_decoder *decoder = context;
    return frames_read(decoder, data, size, got, why) &&
           (*got == size || !decoder->is_bgzf || !decoder->frames.frame_has_data ||
            decoder->frames.input->file_goes_on ||
            refuse(why, "it is truncated: the empty block that ends a BGZF file is missing"));
}

static void gzip_close(void *context)
{
    inflater_end(&((gzip_decoder *)context)->inflater);
    free(context);
}

const codec GZIP_CODEC = {"gzip file", gzip_open, NULL, gzip_read, gzip_close, gzip_measure};
