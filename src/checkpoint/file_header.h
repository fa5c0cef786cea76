/* Every checkpoint file opens with a header: a magic number, the format's version, and a body under
 * a checksum. A file that fails these checks is treated as absent. */
#ifndef CHECKPOINT_FILE_HEADER_H
#define CHECKPOINT_FILE_HEADER_H

#include "base/buffer.h"

#define PLAN_NAME "millrace.plan"
#define SEGMENT_SUFFIX ".mrsegment"
#define PART_SUFFIX ".mrpart"
#define COMMIT_MARKER_SUFFIX ".mrdone"

/* Where one run saves. */
typedef struct checkpoint_place {
    const char *folder;
    uint64_t generation; /* in file names, so that a run that was taken over overwrites nothing */
    uint64_t plan_id;    /* in each file, so that one of another plan is never used */
} checkpoint_place;

void file_header_wrap(mr_bytes body, buffer *out);

typedef enum file_header_state {
    FILE_HEADER_WHOLE,
    FILE_HEADER_TORN,  /* or missing */
    FILE_HEADER_FAILED /* unreadable, or of a newer format: `why` says which */
} file_header_state;

/* Reads the file header at the start of a file. `size` gets its length there, and may be NULL. */
file_header_state file_header_load(const char *path, buffer *body, uint64_t *size, failure *why);

/* Writes a file that is only a file header, durably. */
bool file_header_save(const char *path, const buffer *body, failure *why);

#endif
