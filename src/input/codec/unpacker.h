/* The files within a compressed file or an archive, one after another, through a stack of codecs.
 * A compressed file holds one, under its own path; a member's path is ARCHIVE/NAME. */
#ifndef INPUT_CODEC_UNPACKER_H
#define INPUT_CODEC_UNPACKER_H

#include "input/codec/codec.h"

typedef struct unpacker_source {
    const char *path;
    uint64_t size;
    uint64_t window_limit; /* the most history that the codecs together may keep */
    void *context;
    bool (*read)(void *context, void *data, size_t size, uint64_t offset, failure *why);
    /* NULL for bytes that are to be given as they are. */
    const codec *(*choose_codec)(void *context, const char *path, mr_bytes head);
    /* Whether to read this member of an archive. It must leave `path` as it was. */
    bool (*select_member)(void *context, char *path, member_type type);
    bool file_goes_on; /* see codec_input */
} unpacker_source;

/* Keeps its buffers from file to file. */
typedef struct unpacker unpacker;

unpacker *unpacker_new(failure *why);
void unpacker_free(unpacker *self);

/* Borrows what `source` points to until the next opening or closing. */
void unpacker_open(unpacker *self, const unpacker_source *source);
void unpacker_close(unpacker *self);

/* It lasts until the next one. */
typedef struct unpacked_file {
    bool found;
    const char *path; /* also after a refusal */
    mr_bytes head;
    bool is_compressed; /* itself, and not only as a member of an archive */
} unpacked_file;

/* Goes on to the next file that the source selects. */
bool unpacker_next(unpacker *self, unpacked_file *next, failure *why);

/* Gives fewer than `size` bytes only at the end of that file. */
bool unpacker_read(unpacker *self, char *data, size_t size, size_t *got, failure *why);

/* How many of the source's bytes the first codec has taken. */
uint64_t unpacker_used(const unpacker *self);

/* After a refusal: whether it concerns one member alone, so that others can follow. */
bool unpacker_can_go_on(const unpacker *self);

/* Whether the file being read is the source itself, with one codec. */
bool unpacker_has_one_codec(const unpacker *self);

/* After a refusal: whether it is for want of --memory, and not the file's fault. */
bool unpacker_needs_memory(const unpacker *self);

#endif
