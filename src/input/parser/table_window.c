#include "input/parser/table_window.h"

#include "base/array.h"

enum {
    PAGE_READ_SIZE = 4096,
    READ_SIZE = 128 * 1024 /* stays in the cache until it is parsed */
};

static void count_lines(line_count *count, const char *text, size_t size)
{
    if (size == 0) {
        return;
    }
    count->ends += text[0] == '\r' || (text[0] == '\n' && !count->after_return);
    size_t at = 1;
    /* Blocks of a fixed size, counted in a byte, are what compilers vectorize. */
    for (; at + 128 <= size; at += 128) {
        const char *block = text + at;
        uint8_t ends = 0;
        for (int i = 0; i < 128; i++) {
            ends += (uint8_t)((block[i] == '\r') | ((block[i] == '\n') & (block[i - 1] != '\r')));
        }
        count->ends += ends;
    }
    for (; at < size; at++) {
        count->ends += text[at] == '\r' || (text[at] == '\n' && text[at - 1] != '\r');
    }
    count->after_return = text[size - 1] == '\r';
}

static void drop_before(table_window *window, uint64_t offset)
{
    buffer *bytes = &window->bytes;
    size_t dropped = min_u64(offset - window->offset, bytes->size);
    if (dropped > 0) {
        if (window->source->seek == NULL) {
            count_lines(&window->passed, bytes->data, dropped);
        }
        bytes->size -= dropped;
        memmove(bytes->data, bytes->data + dropped, bytes->size);
        window->offset += dropped;
    }
}

static bool read_more(table_window *window, size_t size, failure *why)
{
    const table_source *source = window->source;
    char *room = buffer_reserve(&window->bytes, size + WINDOW_PADDING);
    size_t got = 0;
    if (room == NULL) {
        return fail_memory(why);
    }
    if (!source->read(source->context, room, size, &got, why)) {
        return false;
    }
    memset(room + got, 0, WINDOW_PADDING);
    window->bytes.size += got;
    window->at_end = got == 0;
    return true;
}

bool table_window_view(table_window *window, uint64_t offset, size_t size, mr_bytes *view,
                       failure *why)
{
    const table_source *source = window->source;
    buffer *bytes = &window->bytes;
    if (source->seek != NULL &&
        (offset < window->offset || offset > window->offset + bytes->size)) {
        window->offset = offset;
        window->at_end = offset >= source->size;
        bytes->size = 0;
    }
    if (offset < window->offset) {
        return fail(why, "%s cannot be read again", source->path);
    }
    bool placed = source->seek == NULL;
    while (!window->at_end && window->offset + bytes->size < offset + size) {
        drop_before(window, offset);
        /* Another window may have moved the source. */
        if (!placed && !source->seek(source->context, window->offset + bytes->size, why)) {
            return false;
        }
        placed = true;
        if (!read_more(window,
                       max_u64(size - min_u64(size, bytes->size),
                               window->reads_little ? PAGE_READ_SIZE : READ_SIZE),
                       why)) {
            return false;
        }
    }
    size_t skipped = min_u64(offset - window->offset, bytes->size);
    *view = mr_bytes_of(buffer_bytes(bytes).data + skipped, bytes->size - skipped);
    return true;
}

uint64_t table_source_line(const table_source *source, uint64_t offset)
{
    table_window window = {.source = source};
    line_count count = {0};
    failure why = {0};
    mr_bytes view = {0};
    uint64_t at = 0;
    while (at < offset && table_window_view(&window, at, 1, &view, &why) && view.size > 0) {
        count_lines(&count, view.data, min_u64(view.size, offset - at));
        at += view.size;
    }
    table_window_free(&window);
    return at >= offset ? count.ends + 1 : 0;
}

uint64_t table_window_line(table_window *window, uint64_t offset)
{
    if (window->source->seek != NULL) {
        return table_source_line(window->source, offset);
    }
    line_count count = window->passed;
    count_lines(&count, window->bytes.data, min_u64(offset - window->offset, window->bytes.size));
    return count.ends + 1;
}
