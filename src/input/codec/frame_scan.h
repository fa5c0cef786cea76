/* Finding the frames of a compressed file, a range at a time and in any order.
 *
 * The first frame in a range is a guess from its signature. The guesses are right if each span
 * starts where the one before it ends, since the first starts at byte 0. */
#ifndef INPUT_CODEC_FRAME_SCAN_H
#define INPUT_CODEC_FRAME_SCAN_H

#include "input/codec/codec.h"

/* Whole frames. */
typedef struct frame_span {
    uint64_t start;
    uint64_t end; /* equal to `start` if no frame starts in the range */
    uint64_t unpacked;
    bool is_unusable; /* the frames are damaged, wrongly guessed, or too large to be worth it */
} frame_span;

/* Measures the frames that start from `start` up to `end`. Those that do not state their sizes
 * are unpacked. */
bool frame_scan(const stored_file *file, uint64_t start, uint64_t end, frame_span *span,
                failure *why);

/* Estimates the size of a whole file once unpacked, by unpacking its start. */
bool frame_scan_estimate(const stored_file *file, uint64_t *unpacked, failure *why);

#endif
