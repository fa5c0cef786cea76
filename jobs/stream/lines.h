/* A command's standard output, read in blocks of any size and passed on as a pair a line. */
#ifndef JOBS_STREAM_LINES_H
#define JOBS_STREAM_LINES_H

#include "buffer.h"

typedef struct line_format {
    mr_bytes separator;
    size_t key_fields;
    bool ends_at_cr; /* a CR alone ends a line too, as in Hadoop */
} line_format;

#define TAB_SEPARATED ((line_format){{"\t", 1}, 1, false})

/* A line with too few separators is a key with no value. */
static inline void line_split(const line_format *format, mr_bytes line, mr_bytes *key,
                              mr_bytes *value)
{
    mr_bytes separator = format->separator;
    const char *end = line.data + line.size;
    const char *rest = line.data;
    for (size_t i = 0; i < format->key_fields; i++) {
        size_t size = (size_t)(end - rest);
        rest = separator.size == 1 ? memchr(rest, *separator.data, size)
                                   : memmem(rest, size, separator.data, separator.size);
        if (rest == NULL) {
            *key = line;
            *value = mr_no_value();
            return;
        }
        rest += separator.size;
    }
    *key = mr_bytes_of(line.data, (size_t)(rest - line.data) - separator.size);
    *value = mr_bytes_of(rest, (size_t)(end - rest));
}

/* Starts zeroed but for the first three. Its owner frees `partial.data`. */
typedef struct stream_lines {
    const char *role;
    line_format format;
    mr_row_fn *emit;
    job_buffer partial;  /* the line that has not ended yet */
    size_t partial_size; /* past the size limit it is only measured, for the refusal */
} stream_lines;

void stream_lines_add(stream_lines *lines, mr_task *task, mr_bytes block);

/* Emits a last line that has no line end. */
void stream_lines_finish(stream_lines *lines, mr_task *task);

#endif
