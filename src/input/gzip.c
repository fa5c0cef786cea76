/* gzip through ISA-L, which is the faster, or else through zlib. */
#include <stdlib.h>

#include "base/array.h"
#include "input/unpack.h"

#ifdef HAVE_ISAL

#include <isa-l/igzip_lib.h>

struct gzip_decoder {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool in_header;
};

gzip_decoder *gzip_decoder_new(failure *why)
{
    return array_new(1, sizeof(gzip_decoder), why);
}

void gzip_decoder_begin(gzip_decoder *decoder)
{
    isal_inflate_init(&decoder->state);
    isal_gzip_header_init(&decoder->header);
    decoder->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    decoder->in_header = true;
}

bool gzip_decoder_step(gzip_decoder *decoder, unpack_step *step, failure *why)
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
    if (outcome != ISAL_DECOMP_OK && outcome != ISAL_END_INPUT) { /* its counts are now junk */
        return refuse(why, outcome == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid data");
    }
    unpack_step_advance(step, step->in.size - state->avail_in, room - state->avail_out);
    step->frame_ended = state->block_state == ISAL_BLOCK_FINISH;
    return true;
}

void gzip_decoder_free(gzip_decoder *decoder)
{
    free(decoder);
}

#else

#define ZLIB_CONST
#include <zlib.h>

struct gzip_decoder {
    z_stream state;
};

gzip_decoder *gzip_decoder_new(failure *why)
{
    enum {
        GZIP_WRAPPER = 16
    };
    gzip_decoder *decoder = array_new(1, sizeof *decoder, why);
    if (decoder != NULL && inflateInit2(&decoder->state, GZIP_WRAPPER + MAX_WBITS) != Z_OK) {
        free(decoder);
        fail_memory(why);
        return NULL;
    }
    return decoder;
}

void gzip_decoder_begin(gzip_decoder *decoder)
{
    inflateReset(&decoder->state);
}

bool gzip_decoder_step(gzip_decoder *decoder, unpack_step *step, failure *why)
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

void gzip_decoder_free(gzip_decoder *decoder)
{
    if (decoder != NULL) {
        inflateEnd(&decoder->state);
        free(decoder);
    }
}

#endif
