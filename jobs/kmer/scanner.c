#include "kmer/scanner.h"

enum {
    FIRST_STEP = 4096
};

void scanner_start(scanner *in, mr_source *source)
{
    in->source = source;
    in->next = in->size = 0;
    in->step = FIRST_STEP;
}

uint64_t scanner_tell(const scanner *in)
{
    return mr_source_tell(in->source) - (in->size - in->next);
}

void scanner_seek(scanner *in, uint64_t offset)
{
    uint64_t end = mr_source_tell(in->source);
    if (offset <= end && end - offset <= in->size) {
        in->next = in->size - (size_t)(end - offset);
    } else {
        mr_source_seek(in->source, offset);
        scanner_start(in, in->source);
    }
}

/* Returns how many bytes are unread: fewer than the few `wanted` only at the end of the file. */
static size_t fill(scanner *in, size_t wanted)
{
    size_t kept = in->size - in->next;
    if (kept < wanted) {
        memmove(in->data, in->data + in->next, kept);
        in->next = 0;
        in->size = kept + mr_source_read(in->source, in->data + kept, in->step - kept);
        in->step = in->step < SCANNER_SIZE ? 2 * in->step : SCANNER_SIZE;
    }
    return in->size - in->next;
}

int scanner_peek(scanner *in)
{
    return fill(in, 1) > 0 ? (unsigned char)in->data[in->next] : SCANNER_END;
}

bool scanner_accept(scanner *in, const char *text)
{
    size_t size = strlen(text);
    bool found = fill(in, size) >= size && memcmp(in->data + in->next, text, size) == 0;
    in->next += found ? size : 0;
    return found;
}

line_piece scanner_piece(scanner *in)
{
    size_t unread = fill(in, 2);
    const char *start = in->data + in->next;
    const char *end = memchr(start, '\n', unread);
    size_t size = end != NULL ? (size_t)(end - start) : unread;
    bool ends_in_cr = size > 0 && start[size - 1] == '\r';
    line_piece piece = {mr_bytes_of(start, size - ends_in_cr), scanner_tell(in),
                        end != NULL || unread < 2};
    /* A CR whose LF may be yet to come stays unread. */
    in->next += piece.ends_line ? size + (end != NULL) : piece.text.size;
    return piece;
}

uint64_t scanner_skip_line(scanner *in, uint64_t limit)
{
    uint64_t size = 0;
    line_piece piece;
    do {
        piece = scanner_piece(in);
        size += piece.text.size;
    } while (!piece.ends_line && piece.offset + piece.text.size <= limit);
    return size;
}

bool scanner_find_line_start(scanner *in, uint64_t offset, uint64_t reach, uint64_t *start)
{
    *start = offset;
    while (*start > 0 && offset - *start <= reach) {
        size_t size = *start < FIRST_STEP ? (size_t)*start : FIRST_STEP;
        *start -= size;
        scanner_seek(in, *start);
        const char *end = fill(in, size) >= size ? memrchr(in->data + in->next, '\n', size) : NULL;
        if (end != NULL) {
            *start += (uint64_t)(end + 1 - (in->data + in->next));
            break;
        }
    }
    return offset - *start <= reach;
}
