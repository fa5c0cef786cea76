/* The decoders of gzip and zstd, a frame at a time. A gzip member counts as a frame. */
#ifndef INPUT_UNPACK_H
#define INPUT_UNPACK_H

#include "base/failure.h"

/* A step takes bytes off `in`, and puts bytes at `out`. */
typedef struct unpack_step {
    mr_bytes in;
    char *out;
    size_t room;
    bool frame_ended;
} unpack_step;

/* The steps refuse damaged data with the reason alone. */
typedef struct gzip_decoder gzip_decoder;

gzip_decoder *gzip_decoder_new(failure *why);
void gzip_decoder_begin(gzip_decoder *decoder);
bool gzip_decoder_step(gzip_decoder *decoder, unpack_step *step, failure *why);
void gzip_decoder_free(gzip_decoder *decoder);

typedef struct ZSTD_DCtx_s zstd_decoder;

zstd_decoder *zstd_decoder_new(failure *why);
void zstd_decoder_begin(zstd_decoder *decoder);
bool zstd_decoder_step(zstd_decoder *decoder, unpack_step *step, failure *why);
size_t zstd_decoder_memory(const zstd_decoder *decoder);
void zstd_decoder_free(zstd_decoder *decoder);

/* The history that decoding this frame keeps in memory, and its unpacked size; 0 if not known. */
uint64_t zstd_frame_window(mr_bytes frame);
uint64_t zstd_frame_content_size(mr_bytes frame);

static inline void unpack_step_advance(unpack_step *step, size_t taken, size_t given)
{
    step->in = mr_bytes_of(step->in.data + taken, step->in.size - taken);
    step->out += given;
    step->room -= given;
}

#endif
