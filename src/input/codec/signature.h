/* Tests of a file's first bytes and of its name. */
#ifndef INPUT_CODEC_SIGNATURE_H
#define INPUT_CODEC_SIGNATURE_H

#include "base/failure.h"

#define HDF5_MAGIC "\x89HDF\r\n\x1a\n"

/* An initialiser of mr_bytes, from a literal that may hold NULs. */
#define LITERAL_BYTES(text)                                                                        \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static inline bool bytes_start_with(mr_bytes bytes, mr_bytes prefix)
{
    return bytes.size >= prefix.size && mr_equal(mr_bytes_of(bytes.data, prefix.size), prefix);
}

static inline mr_bytes bytes_after(mr_bytes bytes, size_t count)
{
    return mr_bytes_of(bytes.data + count, bytes.size - count);
}

static inline bool has_at(mr_bytes head, size_t offset, mr_bytes magic)
{
    return head.size >= offset && bytes_start_with(bytes_after(head, offset), magic);
}

/* `list` has a space after each extension. An inner extension may be followed by those of
 * compression, as in "a.tar.gz". */
bool has_extension(const char *path, const char *list);
bool has_inner_extension(const char *path, const char *list);

/* A zip archive whose members mean nothing by themselves. */
bool is_office_document(const char *path, mr_bytes head);

#endif
