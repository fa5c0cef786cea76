/* The bytes of a text table, and a window that slides over them. */
#ifndef INPUT_PARSER_TABLE_WINDOW_H
#define INPUT_PARSER_TABLE_WINDOW_H

#include "base/buffer.h"

/* Unpacked UTF-8. One that cannot seek must be at its start for each call that takes it. */
typedef struct table_source {
    const char *path;
    void *context;
    /* Gives up to `size` bytes, and none only at the end. */
    bool (*read)(void *context, char *into, size_t size, size_t *got, failure *why);
    bool (*seek)(void *context, uint64_t offset, failure *why); /* NULL if it cannot */
    uint64_t size;                                              /* at most, if it can seek */
} table_source;

enum {
    WINDOW_PADDING = 128 /* bytes after the last that may be read */
};

typedef struct line_count {
    uint64_t ends;
    bool after_return;
} line_count;

/* Starts zeroed but for the source. */
typedef struct table_window {
    const table_source *source;
    buffer bytes;
    bool reads_little; /* no more than is asked for, or a page */
    uint64_t offset;   /* of the first byte */
    bool at_end;       /* the last byte is the source's last */
    line_count passed; /* before `offset`, if the source cannot seek */
} table_window;

/* Gives all that the window holds from `offset`: at least `size` bytes, unless the source ends
 * first. Earlier bytes may be dropped. */
bool table_window_view(table_window *window, uint64_t offset, size_t size, mr_bytes *view,
                       failure *why);

/* The line, from 1, of a byte in the window; 0 if reading fails. It may read the source from its
 * start, so it is for messages only. */
uint64_t table_window_line(table_window *window, uint64_t offset);

/* The same for any byte of a source. */
uint64_t table_source_line(const table_source *source, uint64_t offset);

static inline void table_window_free(table_window *window)
{
    buffer_free(&window->bytes);
}

static inline size_t byte_order_mark_size(mr_bytes text)
{
    return text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

#endif
