/* The vocabulary that the rest of the API shares. */
#ifndef MILLRACE_TYPES_H
#define MILLRACE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define MR_API extern "C" __attribute__((visibility("default")))
#else
#define MR_API __attribute__((visibility("default")))
#endif
#define MR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* How a job ended. These are also the program's exit statuses. */
typedef enum mr_status {
    MR_OK = 0,
    MR_FAILED = 1,
    MR_REFUSED = 2, /* bad usage or unusable input */
    MR_STOPPED = 75 /* stopped, and resumable from its checkpoint */
} mr_status;

/* What to compute, and with which options. */
typedef struct mr_job mr_job;

/* One running attempt at a split or a partition. Every callback gets it. */
typedef struct mr_task mr_task;

/* Borrowed bytes, not NUL-terminated and not aligned. A value whose `data` is NULL is "no value",
 * which stays distinct from an empty one. */
typedef struct mr_bytes {
    const char *data;
    size_t size;
} mr_bytes;

/* The bytes from `start` up to `end` of some text. */
typedef struct mr_span {
    uint32_t start;
    uint32_t end;
} mr_span;

/* The type of a column, or of a job's keys or values: one of these, or MR_FIXED(size). */
typedef int32_t mr_type;
enum {
    MR_BYTES = 0,   /* any length */
    MR_INT64 = -1,  /* the eight bytes of an int64_t */
    MR_DOUBLE = -2, /* the eight bytes of a double */
    MR_NONE = -3,   /* for values: rows have none */
    /* These are for the columns of a schema. */
    MR_TEXT = -4, /* UTF-8 */
    MR_BOOL = -5,
    MR_DATE = -6,     /* an int32_t of days since 1970 */
    MR_TIMESTAMP = -7 /* an int64_t of microseconds since 1970 */
};
#define MR_FIXED(size) ((mr_type)(size))

static inline mr_bytes mr_bytes_of(const void *data, size_t size)
{
    mr_bytes bytes = {(const char *)data, size};
    return bytes;
}

static inline mr_bytes mr_string(const char *text)
{
    return mr_bytes_of(text, strlen(text));
}

static inline mr_bytes mr_no_value(void)
{
    return mr_bytes_of(NULL, 0);
}

/* The number in a key or value of type MR_INT64. */
static inline int64_t mr_as_int(mr_bytes bytes)
{
    int64_t number;
    memcpy(&number, bytes.data, sizeof number);
    return number;
}

/* The number in a key or value of type MR_DOUBLE. */
static inline double mr_as_double(mr_bytes bytes)
{
    double number;
    memcpy(&number, bytes.data, sizeof number);
    return number;
}

/* Orders as memcmp does; a prefix comes first. */
static inline int mr_compare(mr_bytes a, mr_bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (int)(a.size > b.size) - (int)(a.size < b.size);
}

static inline bool mr_equal(mr_bytes a, mr_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* The library's version, such as "0.1.0". */
MR_API const char *mr_version(void);

#endif
