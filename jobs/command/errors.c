#include "command/errors.h"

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

static void keep_line(command_errors *errors)
{
    if (errors->tail_size > COMMAND_ERROR_LINE) {
        memmove(errors->tail, errors->tail + errors->tail_size - COMMAND_ERROR_TAIL - 1,
                COMMAND_ERROR_TAIL + 1);
        errors->tail_size = COMMAND_ERROR_TAIL + 1;
    }
    memcpy(errors->tail + errors->tail_size, errors->line, errors->line_size);
    errors->tail_size += errors->line_size;
}

static void take_line(command_errors *errors, bool is_complete)
{
    char *line = errors->line;
    line[errors->line_size] = '\0';
    bool is_whole = is_complete && !errors->line_is_cut;
    if (!is_whole || errors->takes_line == NULL || !errors->takes_line(errors->context, line)) {
        keep_line(errors);
    }
    errors->line_size = 0;
    errors->line_is_cut = !is_complete;
}

void command_errors_add(command_errors *errors, mr_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        char byte = shown(bytes.data[i]);
        errors->line[errors->line_size++] = byte;
        if (byte == '\n' || errors->line_size == COMMAND_ERROR_LINE) {
            take_line(errors, byte == '\n');
        }
    }
}

const char *command_errors_finish(command_errors *errors)
{
    take_line(errors, true);
    errors->tail[errors->tail_size] = '\0';
    if (errors->tail_size <= COMMAND_ERROR_TAIL) {
        return trim(errors->tail);
    }
    char *end = trim(errors->tail + errors->tail_size - COMMAND_ERROR_TAIL);
    char *first_break = strchr(end, '\n');
    return first_break != NULL ? first_break + 1 : end;
}
