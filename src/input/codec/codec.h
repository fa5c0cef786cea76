/* The interface of a decoder for a compressed format or an archive. codec_table.c lists them. */
#ifndef INPUT_CODEC_CODEC_H
#define INPUT_CODEC_CODEC_H

#include "base/failure.h"

enum {
    HEAD_SIZE = 4096,      /* the first bytes of a file, by which its format is known */
    READ_SIZE = 128 * 1024 /* fits the second-level cache */
};

/* What a decoder reads: a file, or what another decoder gives. */
typedef struct codec_input codec_input;
struct codec_input {
    mr_bytes pending; /* the decoder takes bytes off the front; they last until the next fill */
    uint64_t offset;  /* of the byte after `pending` */
    /* Leaves at least HEAD_SIZE bytes pending, or all that is left. */
    bool (*fill)(codec_input *input, failure *why);
    /* Refuses to keep `size` bytes of history, if that is more than --memory allows. */
    bool (*reserve_window)(codec_input *input, uint64_t size, failure *why);
    /* The same for `size` further bytes of an archive's list of members. */
    bool (*reserve_index)(codec_input *input, uint64_t size, failure *why);
    /* Only a file can seek, and knows its size; else these are NULL and 0. */
    void (*seek)(codec_input *input, uint64_t offset);
    uint64_t size;
    bool file_goes_on; /* the input is only some of a file's frames, and not its last */
};

/* A compressed file, to read at any offset. */
typedef struct stored_file {
    const char *path;
    uint64_t size;
    const struct codec *format;
    uint64_t header_size;  /* the first bytes, which the codec needs before any frame */
    uint64_t window_limit; /* the most history that the codec may keep */
    void *context;
    bool (*read)(void *context, void *data, size_t size, uint64_t offset, failure *why);
} stored_file;

/* An offset at which unpacking can start, or a size, both as stored and once unpacked. */
typedef struct seek_point {
    uint64_t stored;
    uint64_t unpacked;
} seek_point;
typedef seek_point frame_size;

typedef enum member_type {
    MEMBER_NONE, /* the archive has ended */
    MEMBER_FILE,
    MEMBER_ENCRYPTED,
    MEMBER_HARD_LINK,
    MEMBER_SYMBOLIC_LINK,
    MEMBER_OTHER /* a folder, a pipe or a device */
} member_type;

typedef struct archive_member {
    member_type type;
    const char *name; /* lasts until the next member */
} archive_member;

/* The functions refuse damaged data with the reason alone. */
typedef struct codec {
    const char *name; /* as in "a damaged gzip file" */
    /* Borrows `input`, which is filled. NULL on failure. */
    void *(*open)(codec_input *input, failure *why);
    /* NULL unless this is an archive. Call it before reading. */
    bool (*next_member)(void *decoder, archive_member *member, failure *why);
    /* Gives no bytes only at the end of the stream or member. */
    bool (*read)(void *decoder, char *data, size_t size, size_t *got, failure *why);
    void (*close)(void *decoder);
    /* The sizes that the frame at `offset` states, unchecked. Leaves `size` as it is if the frame
     * does not state them. May be NULL. */
    bool (*measure)(const stored_file *file, uint64_t offset, frame_size *size, failure *why);
} codec;

extern const codec GZIP_CODEC, ZSTD_CODEC;

/* Those of libarchive.c. */
extern const codec BZIP2_CODEC, XZ_CODEC, LZMA_CODEC, LZIP_CODEC, LZ4_CODEC, TAR_CODEC, ZIP_CODEC;

/* Reads the header of an xz stream, and then any of its blocks. */
extern const codec XZ_BLOCKS_CODEC;

/* Visits the start of each block, and the end of the last, if the file is one xz stream. */
typedef void seek_point_fn(void *context, seek_point point);
bool xz_list_blocks(const stored_file *file, seek_point_fn *visit, void *context, failure *why);

/* The two bytes with which each of a codec's frames begins, or NULL if it has no frames. */
const char *codec_first_bytes(const codec *format);

/* The codec for a file that begins with `head`, or NULL. */
const codec *codec_detect(const char *path, mr_bytes head);

/* The codec that a name such as "a.gz" promises, or NULL. */
const codec *codec_by_name(const char *path);

bool codec_names_archive(const char *path);

/* Whether a whole file is only the start of that codec's signature. */
bool codec_is_cut_in_signature(const codec *promised, mr_bytes file);

/* 0 if the frame does not say. */
uint64_t zstd_frame_content_size(mr_bytes frame);

/* What a tape, an editor or `echo` leaves after compressed data. */
static inline bool is_padding(char byte)
{
    return byte == '\0' || byte == '\n' || byte == '\r';
}

static inline uint64_t little_endian(const void *bytes, size_t size)
{
    uint64_t number = 0;
    while (size-- > 0) {
        number = number << 8 | ((const uint8_t *)bytes)[size];
    }
    return number;
}

#endif
