/* The filter behind h5py's compression="lzf", for reading. */
#include <limits.h>
#include <lzf.h>

#include "hdf5/internal.h"

enum {
    LZF_FILTER = 32000,
    CHUNK_SIZE_PARAMETER = 2,
    /* An earlier filter may have added to the chunk: a checksum, or scale-offset's header. */
    SLACK = 64
};

static size_t decompress(unsigned flags, size_t parameter_count, const unsigned *parameters,
                         size_t size, size_t *capacity, void **data)
{
    if ((flags & H5Z_FLAG_REVERSE) == 0 || parameter_count <= CHUNK_SIZE_PARAMETER ||
        parameters[CHUNK_SIZE_PARAMETER] > UINT_MAX - SLACK || size == 0 || size > UINT_MAX) {
        return 0;
    }
    unsigned room = parameters[CHUNK_SIZE_PARAMETER] + SLACK;
    void *chunk = H5allocate_memory(room, true);
    size_t made = chunk != NULL ? lzf_decompress(*data, (unsigned)size, chunk, room) : 0;
    if (made == 0) {
        H5free_memory(chunk);
        return 0;
    }
    H5free_memory(*data);
    *data = chunk;
    *capacity = room;
    return made;
}

bool h5_lzf_register(void)
{
    static const H5Z_class2_t filter = {.version = H5Z_CLASS_T_VERS,
                                        .id = LZF_FILTER,
                                        .decoder_present = 1,
                                        .name = "lzf",
                                        .filter = decompress};
    /* A program that also writes LZF keeps its own filter. */
    return H5Zfilter_avail(LZF_FILTER) > 0 || H5Zregister(&filter) >= 0;
}
