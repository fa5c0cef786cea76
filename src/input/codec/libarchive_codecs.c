/* The codecs of the libarchive module, which is loaded when one of them first opens a file. */
#include "base/module.h"
#include "input/codec/libarchive_module.h"

static module_handle handle = {.name = "archive"};

static const libarchive_module *loaded(void)
{
    return __atomic_load_n(&handle.functions, __ATOMIC_RELAXED);
}

static bool next_member(void *decoder, archive_member *member, failure *why)
{
    return loaded()->next_member(decoder, member, why);
}

static bool read_data(void *decoder, char *data, size_t size, size_t *got, failure *why)
{
    return loaded()->read(decoder, data, size, got, why);
}

static void close_decoder(void *decoder)
{
    loaded()->close(decoder);
}

#define DEFINE_CODEC(variable, name, format, next)                                                 \
    static void *open_##format(codec_input *input, failure *why)                                   \
    {                                                                                              \
        return module_load(&handle, why) != NULL ? loaded()->format(input, why) : NULL;            \
    }                                                                                              \
    const codec variable = {name, open_##format, next, read_data, close_decoder, NULL}

DEFINE_CODEC(BZIP2_CODEC, "bzip2 file", bzip2, NULL);
DEFINE_CODEC(XZ_CODEC, "xz file", xz, NULL);
DEFINE_CODEC(LZMA_CODEC, "LZMA file", lzma, NULL);
DEFINE_CODEC(LZIP_CODEC, "lzip file", lzip, NULL);
DEFINE_CODEC(LZ4_CODEC, "LZ4 file", lz4, NULL);
DEFINE_CODEC(TAR_CODEC, "tar archive", tar, next_member);
DEFINE_CODEC(ZIP_CODEC, "zip archive", zip, next_member);
