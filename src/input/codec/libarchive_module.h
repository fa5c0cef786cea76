/* The module that holds libarchive, which would bring ten libraries to every job. */
#ifndef INPUT_CODEC_LIBARCHIVE_MODULE_H
#define INPUT_CODEC_LIBARCHIVE_MODULE_H

#include "input/codec/codec.h"

typedef void *libarchive_open_fn(codec_input *input, failure *why);

/* As in a codec. Whichever function opened a decoder, the last three take it. */
typedef struct libarchive_module {
    libarchive_open_fn *bzip2, *xz, *lzma, *lzip, *lz4, *tar, *zip;
    bool (*next_member)(void *decoder, archive_member *member, failure *why);
    bool (*read)(void *decoder, char *data, size_t size, size_t *got, failure *why);
    void (*close)(void *decoder);
} libarchive_module;

#endif
