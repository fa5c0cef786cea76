/* A point is a value for each parameter. A row is a point, its status and seconds, and its results.
 * Both are lists of members. */
#ifndef JOBS_SWEEP_POINT_H
#define JOBS_SWEEP_POINT_H

#include <millrace/millrace.h>

#include "buffer.h"

#define STATUS_COLUMN "status"
#define SECONDS_COLUMN "seconds"
#define OUTPUT_COLUMN "output"
#define ERRORS_COLUMN "stderr"
/* For a result whose name is taken. */
#define PRINTED_SUFFIX "_printed"

enum {
    NUMBER_TEXT_SIZE = 400
};

typedef struct member_list {
    const mr_member *items;
    size_t count;
} member_list;

/* NULL if there is none. */
const mr_member *member_find(member_list list, mr_bytes name);

bool is_fixed_column(const char *name);
bool is_utf8(mr_bytes text);

/* MR_INT64 or MR_DOUBLE if a table would read the text as one, and otherwise MR_TEXT. */
mr_type type_of_text(const char *text);

/* The value as a row has it, which for a number is valid JSON; "" for a null. */
const char *member_json_text(const mr_member *member, char room[NUMBER_TEXT_SIZE]);

/* A text that is the same for all spellings of a number. */
const char *member_canonical_text(const mr_member *member, char room[NUMBER_TEXT_SIZE]);

/* Writes one member of a line of JSON Lines. */
void member_write(FILE *out, bool is_first, const char *name, const mr_member *value);

/* Appends at `*size`, and advances that. No value may hold a NUL. */
bool point_encode(mr_task *task, member_list point, job_buffer *out, size_t *size);

/* The members lie in `room`, and borrow their texts. Empty on failure. */
member_list point_decode(mr_task *task, mr_bytes encoded, job_buffer *room);

#endif
