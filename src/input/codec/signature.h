/* Knowing a format by its first bytes, or by its name where it has no signature. */
#ifndef INPUT_CODEC_SIGNATURE_H
#define INPUT_CODEC_SIGNATURE_H

#include "input/codec/codec.h"

/* The codec for a file that begins with `head`, or NULL. */
const codec *signature_codec(const char *path, mr_bytes head);

/* The codec that a name such as "a.gz" promises, or NULL. */
const codec *signature_codec_by_name(const char *path);

bool signature_names_archive(const char *path);
bool signature_is_hdf5(mr_bytes head);

/* Refuses, by name, a container whose bytes are not its records. */
bool signature_check_readable(const char *path, mr_bytes head, failure *why);

/* Refuses, by name, further formats that a job may read as bytes but that are not text. */
bool signature_check_text(const char *path, mr_bytes head, failure *why);

/* Refuses what has the shape of Hadoop's compressed blocks, whatever its name. */
bool signature_check_blocks(const char *path, mr_bytes head, failure *why);

/* Refuses a stored file that has no codec's signature, if its name promises one and it is not
 * text that something has unpacked. */
bool signature_check_name(const char *path, mr_bytes head, bool may_be_binary, failure *why);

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
