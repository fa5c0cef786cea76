/* What the listing learns of one file, and the check that it is still that file. */
#ifndef INPUT_INPUT_FILE_H
#define INPUT_INPUT_FILE_H

#include <sys/stat.h>

#include <millrace/arrays.h>

#include "base/buffer.h"

enum {
    HEAD_SIZE = 4096,      /* the first bytes of a file, by which its format is known */
    READ_SIZE = 128 * 1024 /* fits the second-level cache */
};

typedef enum file_kind {
    FILE_PLAIN,
    FILE_GZIP,
    FILE_ZSTD,
    FILE_PACKED, /* in any other codec, or an archive */
    FILE_RESULT, /* one file or a folder */
    FILE_DATASET,
    FILE_KINDS
} file_kind;

/* It has no device or inode number, since those differ from node to node. */
typedef struct input_file {
    const char *path;
    uint64_t size;        /* when listed; what is appended later is not read */
    uint64_t expected;    /* an estimate of the size once unpacked */
    uint64_t fingerprint; /* of samples of the first `size` bytes */
    uint64_t oldest;      /* the range of its replicas' modification times, in nanoseconds */
    uint64_t newest;
    uint64_t rows;      /* of a result; or the cells of a dataset */
    mr_element element; /* of a dataset */
    uint32_t site;
    file_kind kind;
    bool splittable;
    bool cr_lines; /* known for plain files only */
} input_file;

/* `amount` times `part` over `whole`, or 0 if that is 0. */
static inline uint64_t scale_u64(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole > 0 ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}

/* What ranges of it count: a result's rows, a dataset's cells, or bytes. */
static inline uint64_t input_file_extent(const input_file *file)
{
    return file->kind == FILE_RESULT || file->kind == FILE_DATASET ? file->rows : file->size;
}

/* The site is left out. A decoded path points into the input. */
void input_file_encode(const input_file *file, buffer *out);
input_file input_file_decode(cursor *in);

/* Opens a regular file without ever blocking; -1 on failure. */
int input_file_open(const char *path, struct stat *status, failure *why);

/* A refusal where the error is the path's fault, a failure where it may pass. */
mr_status input_file_verdict(int error_number);

/* Reports errno, with that verdict. */
bool input_file_blame(const char *path, failure *why);

/* Refuses a file that ends too early. */
bool input_file_read(const input_file *file, int fd, void *data, size_t size, uint64_t offset,
                     failure *why);

/* Also leaves the file's first bytes in `head`. */
bool input_file_fingerprint(const input_file *file, int fd, char head[HEAD_SIZE],
                            uint64_t *fingerprint, failure *why);

/* Refuses a file that has shrunk, or was written to without growing. */
bool input_file_check_status(const input_file *file, int fd, failure *why);
bool input_file_refuse_changed(const input_file *file, failure *why);

uint64_t modification_time(const struct stat *status);

#endif
