/* What the listing learns of one file, and the check that it is still that file. */
#ifndef INPUT_INPUT_FILE_H
#define INPUT_INPUT_FILE_H

#include <sys/stat.h>

#include <millrace/arrays.h>

#include "base/failure.h"

typedef struct byte_range {
    uint64_t start;
    uint64_t end;
} byte_range;

typedef enum file_splitting {
    WHOLE_BY_DESIGN, /* one split reads all of it, and that is worth no note */
    WHOLE_AS_PACKED,
    WHOLE_AS_ENCODED,
    SPLIT_BY_RANGES /* of its extent */
} file_splitting;

/* Where a file's datasets lie in the joined array. */
typedef struct joined_place {
    unsigned axis;
    uint64_t start;
    uint64_t length; /* of the joined array */
} joined_place;

/* It has no device or inode number, since those differ from node to node. */
typedef struct input_file {
    const char *path;
    uint64_t size;        /* when listed; what is appended later is not read */
    uint64_t fingerprint; /* of samples of the first `size` bytes */
    uint64_t oldest;      /* the range of its replicas' modification times, in nanoseconds */
    uint64_t newest;
    uint32_t site;
    uint32_t table; /* which of the job's */
    bool is_folder; /* one that a format reads as a whole */
    bool is_packed; /* compressed, or an archive, and without an index */

    /* What its format's probe finds. */
    const struct file_format *format;
    uint64_t expected; /* an estimate of the size once unpacked */
    uint64_t extent;   /* in the format's unit, such as bytes or rows */
    file_splitting splitting;
    mr_element element;   /* of a dataset */
    bool cr_lines;        /* of text that is not packed */
    uint8_t typed_format; /* of a table that declares its types */
    mr_bytes findings;    /* what input_list_compare needs, and then frees */

    joined_place joined;

    /* A compressed file with an index reads as a plain one: see codec/seekable.h. */
    mr_bytes index;
    uint64_t chunk_size; /* the split size, if it is a stream; its extent is then an estimate */
} input_file;

/* Replaces the file's findings with a copy of these. With none it only frees, and cannot fail. */
bool input_file_set_findings(input_file *file, mr_bytes findings, failure *why);

/* `amount` times `part` over `whole`, or 0 if that is 0. */
static inline uint64_t scale_u64(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole > 0 ? (uint64_t)((__uint128_t)amount * part / whole) : 0;
}

/* Opens a regular file without ever blocking; -1 on failure. */
int input_file_open(const char *path, struct stat *status, failure *why);

/* A refusal where the error is the path's fault, a failure where it may pass. */
mr_status input_file_error_status(int error_number);

/* Reports errno, with that status. */
bool input_file_fail_errno(const char *path, failure *why);

/* Refuses a file that ends too early. */
bool input_file_read(const input_file *file, int fd, void *data, size_t size, uint64_t offset,
                     failure *why);

/* Refuses a file that has shrunk, or was written to without growing. */
bool input_file_check_status(const input_file *file, int fd, failure *why);
bool input_file_refuse_changed(const input_file *file, failure *why);

uint64_t modification_time(const struct stat *status);

#endif
