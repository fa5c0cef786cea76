#include "input/text/splitter.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/array.h"

typedef struct splitter {
    text_stream *text;
    const input_format *format;
    record_buffer *held;
    delivery *to;
    bool cr_lines;
    size_t step;     /* bytes a read; within the limit, so only a first record can be too large */
    size_t most;     /* bytes that a record and all but the last byte of its terminator may have */
    uint64_t offset; /* of the first byte held */
    size_t searched; /* bytes held that are known to end no record */
} splitter;

static void replace_crs(char *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        data[i] = (char)(data[i] == '\r' ? '\n' : data[i]);
    }
}

size_t splitter_strip_crs(char *data, size_t size)
{
    char *out = memchr(data, '\r', size);
    if (out == NULL) {
        return size;
    }
    for (const char *cr = out, *end = data + size; cr < end;) {
        const char *from = cr + (cr[1] == '\n');
        const char *next = memchr(cr + 1, '\r', (size_t)(end - cr - 1));
        cr = next != NULL ? next : end;
        memmove(out, from, (size_t)(cr - from));
        out += cr - from;
    }
    return (size_t)(out - data);
}

static size_t leading_marks(const char *data, size_t size)
{
    size_t at = 0;
    while (size - at >= 3 && memcmp(data + at, "\xef\xbb\xbf", 3) == 0) {
        at += 3;
    }
    return at;
}

static mr_bytes without_marks(mr_bytes record)
{
    size_t marks = leading_marks(record.data, record.size);
    return mr_bytes_of(record.data + marks, record.size - marks);
}

/* Removes the byte-order marks that `cat` leaves at the starts of whole lines, and returns their
 * new size. */
static size_t strip_marks(char *data, size_t size)
{
    char *out = data;
    const char *from = data; /* what lies before this is in place */
    const char *end = data + size;
    for (const char *at = data; (at = memchr(at, 0xef, (size_t)(end - at))) != NULL;) {
        size_t marks = at == data || at[-1] == '\n' ? leading_marks(at, (size_t)(end - at)) : 0;
        if (marks > 0) {
            memmove(out, from, (size_t)(at - from));
            out += at - from;
            from = at + marks;
        }
        at += marks + 1; /* a line end follows, at the latest */
    }
    if (from > data) {
        memmove(out, from, (size_t)(end - from));
    }
    return size - (size_t)(from - out);
}

#ifdef __x86_64__
/* One pass for both bytes costs what a memchr for one does. */
__attribute__((target("avx2"))) static size_t clean_prefix_avx2(const char *data, size_t size)
{
    size_t at = 0;
    for (; size - at >= 256; at += 256) {
        __m256i found = _mm256_setzero_si256();
#pragma GCC unroll 8
        for (size_t i = 0; i < 256; i += 32) {
            __m256i bytes = _mm256_loadu_si256((const void *)(data + at + i));
            found |= _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r')) |
                     _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\xef'));
        }
        if (_mm256_movemask_epi8(found) != 0) {
            break;
        }
    }
    return at;
}
#endif

/* Removes CRs before LFs, and marks, from whole lines, and returns their new size. */
static size_t clean_lines(char *data, size_t size)
{
    size_t clean = 0;
#ifdef __x86_64__
    clean = __builtin_cpu_supports("avx2") ? clean_prefix_avx2(data, size) : 0;
    const char *line_end = memrchr(data, '\n', clean);
    clean = line_end != NULL ? (size_t)(line_end - data) + 1 : 0;
#endif
    return clean + strip_marks(data + clean, splitter_strip_crs(data + clean, size - clean));
}

static bool read_more(splitter *state, size_t used, size_t *got, failure *why)
{
    record_buffer *held = state->held;
    if (!record_buffer_shift(held, used, state->most, why) ||
        !text_stream_read(state->text, held->data + held->size, state->step, got, why)) {
        return false;
    }
    if (state->cr_lines) {
        const char *lf = memchr(held->data + held->size, '\n', *got);
        if (lf != NULL) { /* so the CRs were all within one line */
            uint64_t size = state->offset + used + (uint64_t)(lf - held->data);
            return format_refuse_record(state->to->path, 0, size, why);
        }
        replace_crs(held->data + held->size, *got);
    }
    state->offset += used;
    state->searched = held->size;
    held->size += *got;
    return true;
}

static mr_bytes terminator_of(const splitter *state)
{
    return format_is_lines(state->format) ? mr_string("\n") : state->format->delimiter;
}

/* The size of the first record held, or SIZE_MAX if it does not end yet. */
static size_t first_record_size(const splitter *state)
{
    const record_buffer *held = state->held;
    mr_bytes terminator = terminator_of(state);
    size_t from = state->searched - min_u64(state->searched, terminator.size - 1);
    const char *end =
        memmem(held->data + from, held->size - from, terminator.data, terminator.size);
    if (end == NULL) {
        return SIZE_MAX;
    }
    bool crlf = format_is_lines(state->format) && end > held->data && end[-1] == '\r';
    return (size_t)(end - held->data) - crlf;
}

/* Reads on to the end of the first record, keeping none of it, to name the memory it needs. */
static bool refuse_large_record(splitter *state, failure *why)
{
    uint64_t start = state->offset;
    size_t last_part = first_record_size(state);
    while (last_part == SIZE_MAX && state->offset - start <= LARGEST_RECORD) {
        size_t size = state->held->size;
        size_t got = 0;
        state->step = READ_SIZE;
        if (!read_more(state, size - min_u64(size, terminator_of(state).size), &got, why)) {
            return false;
        }
        last_part = got > 0 ? first_record_size(state) : state->held->size;
    }
    uint64_t size = state->offset - start + (last_part != SIZE_MAX ? last_part : 0);
    return format_refuse_record(state->to->path, start, size, why);
}

static bool first_record_fits(const splitter *state)
{
    if (state->format->record_size > 0 || state->held->size <= state->format->size_limit) {
        return true;
    }
    size_t size = first_record_size(state);
    return size == SIZE_MAX ? state->held->size <= state->most : size <= state->format->size_limit;
}

/* These three deliver the whole records held, and return how many bytes those took. */

static size_t cut_lines(splitter *state)
{
    char *data = state->held->data;
    const char *last = memrchr(data + state->searched, '\n', state->held->size - state->searched);
    size_t whole = last != NULL ? (size_t)(last - data) + 1 : 0;
    for (size_t at = 0, size = whole; at < whole && !state->to->finished; at += size) {
        if (state->to->request->single_records) {
            size = (size_t)((char *)memchr(data + at, '\n', whole - at) - (data + at)) + 1;
        }
        mr_bytes lines = mr_bytes_of(data + at, clean_lines(data + at, size));
        deliver(state->to, lines, MR_LINES, state->offset + at);
    }
    return whole;
}

static size_t cut_fixed(splitter *state)
{
    size_t whole = state->held->size - state->held->size % state->format->record_size;
    size_t size = state->to->request->single_records ? state->format->record_size : whole;
    for (size_t at = 0; at < whole && !state->to->finished; at += size) {
        mr_bytes records = mr_bytes_of(state->held->data + at, size);
        deliver(state->to, records, MR_FIXED_RECORDS, state->offset + at);
    }
    return whole;
}

static size_t cut_delimited(splitter *state)
{
    const char *data = state->held->data;
    mr_bytes delimiter = state->format->delimiter;
    size_t at = 0;
    size_t from = state->searched - min_u64(state->searched, delimiter.size - 1);
    while (!state->to->finished) {
        const char *end =
            memmem(data + from, state->held->size - from, delimiter.data, delimiter.size);
        if (end == NULL) {
            break;
        }
        mr_bytes record = mr_bytes_of(data + at, (size_t)(end - data) - at);
        deliver(state->to, without_marks(record), MR_ONE_RECORD, state->offset + at);
        from = at += record.size + delimiter.size;
    }
    return at;
}

static size_t cut(splitter *state)
{
    if (state->format->record_size > 0) {
        return cut_fixed(state);
    }
    return format_is_lines(state->format) ? cut_lines(state) : cut_delimited(state);
}

/* What is held at the end of the stream has no terminator. */
static bool cut_last_record(splitter *state, failure *why)
{
    record_buffer *held = state->held;
    if (state->format->record_size > 0) {
        return format_check_size(state->format, state->to->path,
                                 state->text->bytes->file->is_packed ||
                                     state->text->bytes->was_compressed,
                                 state->offset + held->size, why);
    }
    bool lines = format_is_lines(state->format);
    size_t size = held->size - (lines && held->data[held->size - 1] == '\r');
    if (size > state->format->size_limit) {
        return format_refuse_record(state->to->path, state->offset, size, why);
    }
    held->data[size] = '\n';
    if (leading_marks(held->data, size) < held->size) {
        deliver(state->to, without_marks(mr_bytes_of(held->data, size + lines)),
                lines ? MR_LINES : MR_ONE_RECORD, state->offset);
    }
    return true;
}

static bool cut_all(splitter *state, failure *why)
{
    for (size_t used = 0; !state->to->finished; used = cut(state)) {
        size_t got = 0;
        if (!read_more(state, used, &got, why)) {
            return false;
        }
        if (got == 0) {
            return state->held->size == 0 || cut_last_record(state, why);
        }
        if (!first_record_fits(state)) {
            return refuse_large_record(state, why);
        }
    }
    return true;
}

bool splitter_run(text_stream *text, bool cr_lines, record_buffer *held, delivery *to, failure *why)
{
    const input_format *format = text->bytes->format;
    size_t step = to->stride > 0 ? SAMPLE_BLOCK_SIZE : READ_SIZE;
    splitter state = {
        .text = text,
        .format = format,
        .held = held,
        .to = to,
        .cr_lines = cr_lines,
        .step = clamp_u64(format->size_limit, TEXT_LEAST_READ, step),
        .most = format->size_limit + max_u64(format->delimiter.size, 1),
        .offset = text->bytes->offset,
    };
    bool ok = cut_all(&state, why);
    to->end = state.offset + held->size;
    record_buffer_clear(held);
    return ok;
}
