/* The blocks of one xz stream, as `xz -T` writes them. The stream's index tells where they are. */
#include "base/module.h"
#include "input/codec/xz_module.h"

static module_handle handle = {.name = "xz"};

static const xz_module *loaded(void)
{
    return __atomic_load_n(&handle.functions, __ATOMIC_RELAXED);
}

bool xz_list_blocks(const stored_file *file, seek_point_fn *visit, void *context, failure *why)
{
    return module_load(&handle, why) != NULL && loaded()->list(file, visit, context, why);
}

static void *open_blocks(codec_input *input, failure *why)
{
    return module_load(&handle, why) != NULL ? loaded()->open(input, why) : NULL;
}

static bool read_blocks(void *decoder, char *data, size_t size, size_t *got, failure *why)
{
    return loaded()->read(decoder, data, size, got, why);
}

static void close_blocks(void *decoder)
{
    loaded()->close(decoder);
}

const codec XZ_BLOCKS_CODEC = {"xz file", open_blocks, NULL, read_blocks, close_blocks, NULL};
