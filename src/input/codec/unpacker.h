/* The files within a compressed file or an archive, one after another, through a stack of codecs.
 * A compressed file holds one, under its own path; a member's path is ARCHIVE/NAME. */
#ifndef INPUT_CODEC_UNPACKER_H
#define INPUT_CODEC_UNPACKER_H

#include "input/input.h"
#include "input/input_file.h"

/* Keeps its buffers from file to file. It borrows `format`. */
typedef struct unpacker unpacker;

unpacker *unpacker_new(const input_format *format, failure *why);
void unpacker_free(unpacker *self);

/* Borrows `file` and `fd` until the next opening or closing. */
void unpacker_open(unpacker *self, const input_file *file, int fd, note_sink notes);
void unpacker_close(unpacker *self);

/* Goes on to the next file that the format's filters admit, and gives its first bytes. */
bool unpacker_next(unpacker *self, bool *found, mr_bytes *head, failure *why);

/* Lasts until the next file. */
const char *unpacker_path(const unpacker *self);

/* Whether that file is itself compressed, and not only a member of an archive. */
bool unpacker_is_compressed(const unpacker *self);

/* Gives fewer than `size` bytes only at the end of that file. */
bool unpacker_read(unpacker *self, char *data, size_t size, size_t *got, failure *why);

/* After a refusal: whether it concerns one member alone, so that others can follow. */
bool unpacker_can_go_on(const unpacker *self);

/* After a refusal: whether it is for want of --memory, and not the file's fault. */
bool unpacker_needs_memory(const unpacker *self);

#endif
