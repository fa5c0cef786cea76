/* Reading a series of frames, as gzip and zstd files are. A gzip member counts as a frame. */
#ifndef INPUT_CODEC_FRAMES_H
#define INPUT_CODEC_FRAMES_H

#include "input/codec/codec.h"

/* A step takes bytes off `in`, and puts bytes at `out`. */
typedef struct unpack_step {
    mr_bytes in;
    char *out;
    size_t room;
    bool frame_ended;
} unpack_step;

/* The first field of such a codec's decoder. */
typedef struct frame_reader {
    const codec *format;
    codec_input *input;
    bool (*begin)(void *decoder, failure *why); /* with the frame's header pending */
    bool (*step)(void *decoder, unpack_step *step, failure *why);
    bool in_frame;
    bool frame_has_data; /* the latest frame has given bytes */
} frame_reader;

/* Serves as codec.read. */
bool frames_read(void *decoder, char *data, size_t size, size_t *got, failure *why);

static inline void unpack_step_advance(unpack_step *step, size_t taken, size_t given)
{
    step->in = mr_bytes_of(step->in.data + taken, step->in.size - taken);
    step->out += given;
    step->room -= given;
}

#endif
