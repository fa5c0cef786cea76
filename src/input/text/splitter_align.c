/* A delimiter such as "aa" can overlap itself, and which of the occurrences in a run end records
 * depends on where the run began. But one that no earlier occurrence overlaps always ends a record.
 * Only those serve as boundaries, so no split looks back further than twice the delimiter. */
#include "input/text/splitter.h"

typedef struct search {
    const text_stream *text;
    mr_bytes terminator;   /* as the file has it */
    char *window;          /* of READ_SIZE bytes more than the terminator */
    uint64_t previous_end; /* of the latest occurrence */
} search;

/* The first boundary from `least` on, among `size` bytes read from `at`; 0 if there is none. */
static uint64_t search_window(search *state, uint64_t at, size_t size, uint64_t least)
{
    const char *end = state->window + size;
    mr_bytes terminator = state->terminator;
    for (const char *next = state->window;
         (next = memmem(next, (size_t)(end - next), terminator.data, terminator.size)) != NULL;
         next++) {
        uint64_t start = at + (uint64_t)(next - state->window);
        if (start % state->text->encoding.unit == 0) {
            bool overlapped = start < state->previous_end;
            state->previous_end = start + terminator.size;
            if (!overlapped && state->previous_end >= least) {
                return state->previous_end;
            }
        }
    }
    return 0;
}

/* Moves `offset` to the next boundary. If there is none below `stop`, it goes to the file's end. */
static bool advance(search *state, uint64_t *offset, uint64_t stop, failure *why)
{
    byte_stream *bytes = state->text->bytes;
    uint64_t least = *offset;
    uint64_t first = state->text->encoding.mark_size;
    size_t length = state->terminator.size;
    *offset = least <= first ? first : input_file_length(bytes->file);
    if (least <= first || least >= *offset || length == 0) {
        return true;
    }
    /* Past this gap the record is too large in any encoding, and reading it will say so. */
    uint64_t widest_gap = 4 * (uint64_t)bytes->format->size_limit + 2 * length + 4;
    uint64_t at = least - min_u64(least - first, 2 * length - 1);
    state->previous_end = at;
    for (size_t step = HEAD_SIZE; at + length <= stop && at <= state->previous_end + widest_gap;
         step = min_u64(2 * step, READ_SIZE)) {
        size_t size = 0;
        if (!byte_stream_read_at(bytes, state->window, min_u64(step + length - 1, stop - at), at,
                                 &size, why)) {
            return false;
        }
        uint64_t found = search_window(state, at, size, least);
        if (found > 0) {
            *offset = found;
        }
        if (found > 0 || size < step) {
            break;
        }
        at += step;
    }
    return true;
}

bool splitter_align(const text_stream *text, byte_range *range, buffer *memory, failure *why)
{
    const input_format *format = text->bytes->format;
    const input_file *file = text->bytes->file;
    if (format->record_size > 0) {
        range->start = divide_up(range->start, format->record_size) * format->record_size;
        range->end = divide_up(range->end, format->record_size) * format->record_size;
        return true;
    }
    mr_bytes terminator =
        format_is_lines(format) ? mr_string(file->cr_lines ? "\r" : "\n") : format->delimiter;
    buffer_clear(memory);
    if (!encoding_express(text->encoding, terminator, memory, why)) {
        return false;
    }
    search state = {.text = text, .window = buffer_reserve(memory, READ_SIZE + memory->size)};
    if (state.window == NULL) {
        return fail_memory(why);
    }
    state.terminator = buffer_bytes(memory);
    if (!advance(&state, &range->start, min_u64(range->end, input_file_length(file)), why)) {
        return false;
    }
    if (range->start >= range->end) {
        range->end = range->start;
        return true;
    }
    return advance(&state, &range->end, input_file_length(file), why);
}
