#include "base/notes.h"

#include <stdio.h>

#include "base/buffer.h"

static _Thread_local buffer *deferred;

void note_list(note_sink sink, note_kind kind, const char *topic, const char *format,
               va_list arguments)
{
    char text[FAILURE_MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    if (sink.take != NULL) {
        sink.take(sink.context, kind, topic, text);
    }
}

void note(note_sink sink, note_kind kind, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_list(sink, kind, topic, format, arguments);
    va_end(arguments);
}

void say_defer(buffer *pending)
{
    deferred = pending;
}

void say_raw(mr_bytes text)
{
    if (deferred != NULL) {
        buffer_append(deferred, text.data, text.size);
    }
    if (deferred == NULL || deferred->failed) {
        fwrite(text.data, 1, text.size, stderr);
    }
}

void say(const char *format, ...)
{
    char text[FAILURE_MESSAGE_SIZE + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char line[4 * sizeof text + 16];
    size_t size = (size_t)snprintf(line, sizeof line, "millrace: ");
    for (const char *next = text; *next != '\0'; next++) {
        unsigned char byte = (unsigned char)*next;
        if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f) {
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", byte);
        } else {
            line[size++] = *next;
        }
    }
    line[size++] = '\n';
    say_raw(mr_bytes_of(line, size));
}

static void say_note(void *context, note_kind kind, const char *topic, const char *text)
{
    (void)context;
    (void)topic;
    say("%s%s", kind == NOTE_WARNING ? "warning: " : "", text);
}

note_sink note_sink_saying(void)
{
    return (note_sink){.take = say_note};
}
