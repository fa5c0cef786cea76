/* Knowing a format by its first bytes. */
#ifndef INPUT_SIGNATURE_H
#define INPUT_SIGNATURE_H

#include "input/input_file.h"

file_kind signature_kind(mr_bytes head);
bool signature_is_hdf5(mr_bytes head);

/* The kind that a name such as "a.gz" promises. */
file_kind signature_kind_by_name(const char *path);

/* "gzip" or "zstd". */
const char *signature_kind_name(file_kind kind);

/* Refuses, by name, an archive or a container whose bytes are not its records. */
bool signature_check_readable(const char *path, mr_bytes head, failure *why);

static inline bool bytes_start_with(mr_bytes bytes, mr_bytes prefix)
{
    return bytes.size >= prefix.size && mr_equal(mr_bytes_of(bytes.data, prefix.size), prefix);
}

static inline mr_bytes bytes_after(mr_bytes bytes, size_t count)
{
    return mr_bytes_of(bytes.data + count, bytes.size - count);
}

/* An initialiser of mr_bytes, from a literal that may hold NULs. */
#define LITERAL_BYTES(text)                                                                        \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

#endif
