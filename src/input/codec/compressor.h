/* Compressing blocks as BGZF, which is gzip, or as zstd frames. They can be joined end to end, and
 * they state their sizes, so that a reader can split the file. */
#ifndef INPUT_CODEC_COMPRESSOR_H
#define INPUT_CODEC_COMPRESSOR_H

#include "base/buffer.h"

typedef enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD
} compression;

/* Starts zeroed but for the kind. */
typedef struct compressor {
    compression kind;
    void *state;
    buffer frame;
} compressor;

/* Replaces a block of a few MiB at most by its frame, which lasts until the next call. */
bool compressor_pack(compressor *self, mr_bytes *block, failure *why);
void compressor_free(compressor *self);

#endif
