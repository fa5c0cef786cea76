/* Where low layers leave remarks for the user. Rank 0 shows each topic once. */
#ifndef BASE_NOTES_H
#define BASE_NOTES_H

#include <stdarg.h>

#include <millrace/types.h>

typedef enum note_kind {
    NOTE_WARNING,
    NOTE_SKIPPED_FILE,  /* the topic is the path */
    NOTE_SKIPPED_RECORD /* the topic is PATH:OFFSET */
} note_kind;

typedef struct note_sink {
    void (*take)(void *context, note_kind kind, const char *topic, const char *text);
    void *context;
} note_sink;

#define NO_NOTES ((note_sink){0})

void note(note_sink sink, note_kind kind, const char *topic, const char *format, ...)
    MR_PRINTF(4, 5);
void note_list(note_sink sink, note_kind kind, const char *topic, const char *format,
               va_list arguments) MR_PRINTF(4, 0);

/* Writes "millrace: TEXT" to standard error as one write, with control characters escaped so that
 * a path or a key cannot drive the terminal. */
void say(const char *format, ...) MR_PRINTF(1, 2);

/* Writes to standard error as it is. */
void say_raw(mr_bytes text);

/* For a thread that must never block: until it passes NULL, what it says is appended to `pending`,
 * for it to have written by another. */
struct buffer;
void say_defer(struct buffer *pending);

/* A sink that says every note at once. */
note_sink note_sink_saying(void);

#endif
