#include "stream/errors.h"

#include <errno.h>
#include <stdlib.h>

#define COUNTER_PREFIX "reporter:counter:"
#define STATUS_PREFIX "reporter:status:"

/* A message must not be able to steer the user's terminal. */
static char shown(char byte)
{
    bool is_control = (unsigned char)byte < ' ' || byte == 0x7f;
    if (byte == '\r') {
        return '\n';
    }
    return (char)(is_control && byte != '\n' && byte != '\t' ? '?' : byte);
}

static char *trim(char *text)
{
    size_t size = strlen(text);
    while (size > 0 && strchr(" \t\n", text[size - 1]) != NULL) {
        text[--size] = '\0';
    }
    return text + strspn(text, " \t\n");
}

/* `report` is GROUP,NAME,AMOUNT. */
static void count(mr_task *task, char *report)
{
    char *name = strchr(report, ',');
    char *amount = name != NULL ? strchr(name + 1, ',') : NULL;
    char *end = NULL;
    errno = 0;
    int64_t number = amount != NULL ? strtoll(amount + 1, &end, 10) : 0;
    if (amount == NULL || end == amount + 1 || *end != '\0' || errno != 0) {
        mr_warn(task, "stream counter",
                "ignored \"" COUNTER_PREFIX "%s\", which is not GROUP,NAME and a whole number",
                report);
        return;
    }
    *name = '.';
    *amount = '\0';
    mr_count(task, report, number);
}

static void keep_line(stream_errors *errors)
{
    if (errors->tail_size > STREAM_ERROR_LINE) {
        memmove(errors->tail, errors->tail + errors->tail_size - STREAM_ERROR_TAIL - 1,
                STREAM_ERROR_TAIL + 1);
        errors->tail_size = STREAM_ERROR_TAIL + 1;
    }
    memcpy(errors->tail + errors->tail_size, errors->line, errors->line_size);
    errors->tail_size += errors->line_size;
}

static void take_line(stream_errors *errors, mr_task *task, bool is_complete)
{
    char *line = errors->line;
    line[errors->line_size] = '\0';
    bool is_whole = is_complete && !errors->line_is_cut;
    if (is_whole && strncmp(line, COUNTER_PREFIX, strlen(COUNTER_PREFIX)) == 0) {
        count(task, trim(line + strlen(COUNTER_PREFIX)));
    } else if (!is_whole || strncmp(line, STATUS_PREFIX, strlen(STATUS_PREFIX)) != 0) {
        keep_line(errors);
    }
    errors->line_size = 0;
    errors->line_is_cut = !is_complete;
}

void stream_errors_add(stream_errors *errors, mr_task *task, mr_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        char byte = shown(bytes.data[i]);
        errors->line[errors->line_size++] = byte;
        if (byte == '\n' || errors->line_size == STREAM_ERROR_LINE) {
            take_line(errors, task, byte == '\n');
        }
    }
}

const char *stream_errors_finish(stream_errors *errors, mr_task *task)
{
    take_line(errors, task, true);
    errors->tail[errors->tail_size] = '\0';
    if (errors->tail_size <= STREAM_ERROR_TAIL) {
        return trim(errors->tail);
    }
    char *end = trim(errors->tail + errors->tail_size - STREAM_ERROR_TAIL);
    char *first_break = strchr(end, '\n');
    return first_break != NULL ? first_break + 1 : end;
}
