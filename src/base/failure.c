#include "base/failure.h"

#include <stdio.h>

static void append(failure *why, const char *detail)
{
    size_t used = strlen(why->message);
    if (used + 2 < sizeof why->message) {
        int room = (int)(sizeof why->message - used - 3);
        snprintf(why->message + used, sizeof why->message - used, ": %.*s", room, detail);
    }
}

void failure_set_list(failure *why, mr_status status, const char *format, va_list arguments)
{
    if (!failure_is_set(why)) {
        why->status = status;
        vsnprintf(why->message, sizeof why->message, format, arguments);
    }
}

failure *failure_set(failure *why, mr_status status, int error_number, const char *format, ...)
{
    if (failure_is_set(why)) {
        return why;
    }
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(why, status, format, arguments);
    va_end(arguments);
    why->error_number = error_number;
    if (error_number != 0) {
        append(why, strerror(error_number));
    }
    return why;
}

failure *failure_set_memory(failure *why)
{
    return failure_set_as(why, &(failure){MR_FAILED, ENOMEM, "out of memory"});
}

failure *failure_set_as(failure *why, const failure *other)
{
    if (!failure_is_set(why)) {
        *why = *other;
    }
    return why;
}

failure *failure_add_context(failure *why, const char *format, ...)
{
    failure cause = *why;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->message, sizeof why->message, format, arguments);
    va_end(arguments);
    append(why, cause.message);
    return why;
}
