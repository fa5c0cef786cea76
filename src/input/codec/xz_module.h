/* The module that holds liblzma, for the blocks within an xz stream, which libarchive hides. */
#ifndef INPUT_CODEC_XZ_MODULE_H
#define INPUT_CODEC_XZ_MODULE_H

#include "input/codec/codec.h"

/* As xz_list_blocks and XZ_BLOCKS_CODEC. */
typedef struct xz_module {
    bool (*list)(const stored_file *file, seek_point_fn *visit, void *context, failure *why);
    void *(*open)(codec_input *input, failure *why);
    bool (*read)(void *decoder, char *data, size_t size, size_t *got, failure *why);
    void (*close)(void *decoder);
} xz_module;

#endif
