/* Errors. A function that can fail returns false or NULL, and says why in its last parameter. */
#ifndef BASE_FAILURE_H
#define BASE_FAILURE_H

#include <errno.h>
#include <stdarg.h>

#include <millrace/types.h>

enum {
    FAILURE_MESSAGE_SIZE = 4096
};

/* Starts zeroed. The first cause is kept, so that cleaning up cannot hide it. */
typedef struct failure {
    mr_status status;
    int error_number; /* where a system call or an allocation failed; else 0 */
    char message[FAILURE_MESSAGE_SIZE];
} failure;

/* Appends the text of `error_number` unless that is 0. Returns `why`. */
failure *failure_set(failure *why, mr_status status, int error_number, const char *format, ...)
    MR_PRINTF(4, 5);
void failure_set_list(failure *why, mr_status status, const char *format, va_list arguments)
    MR_PRINTF(3, 0);

failure *failure_set_memory(failure *why);
failure *failure_set_as(failure *why, const failure *other);

/* Puts "CONTEXT: " before the message. */
failure *failure_add_context(failure *why, const char *format, ...) MR_PRINTF(2, 3);

static inline bool failure_is_set(const failure *why)
{
    return why->status != MR_OK;
}

static inline void failure_clear(failure *why)
{
    why->status = MR_OK;
    why->error_number = 0;
    why->message[0] = '\0';
}

/* Lets static analysis see that the macros below are false, which a variadic function hides. */
static inline bool failure_to_false(const failure *why)
{
    (void)why;
    return false;
}

/* For `return fail(why, ...)`. To refuse is to blame the usage or the input: exit status 2. */
#define fail(why, ...) failure_to_false(failure_set(why, MR_FAILED, 0, __VA_ARGS__))
#define fail_errno(why, ...) failure_to_false(failure_set(why, MR_FAILED, errno, __VA_ARGS__))
#define fail_memory(why) failure_to_false(failure_set_memory(why))
#define fail_within(why, ...) failure_to_false(failure_add_context(why, __VA_ARGS__))
#define fail_as(why, other) failure_to_false(failure_set_as(why, other))
#define refuse(why, ...) failure_to_false(failure_set(why, MR_REFUSED, 0, __VA_ARGS__))
#define refuse_errno(why, ...) failure_to_false(failure_set(why, MR_REFUSED, errno, __VA_ARGS__))

#endif
