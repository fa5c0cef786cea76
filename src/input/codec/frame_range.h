/* Unpacking a part of a compressed file, from the start of one frame to the start of another. */
#ifndef INPUT_CODEC_FRAME_RANGE_H
#define INPUT_CODEC_FRAME_RANGE_H

#include "input/codec/unpacker.h"

/* Starts zeroed, and keeps its buffers from range to range. It must not move while open. */
typedef struct frame_range {
    stored_file file;
    uint64_t start;
    bool has_codec;
    unpacker *unpacker; /* read from this */
} frame_range;

/* Reading refuses a range that does not end between frames. Borrows what `file` points to. */
bool frame_range_open(frame_range *range, const stored_file *file, uint64_t start, uint64_t end,
                      failure *why);
void frame_range_free(frame_range *range);

#endif
