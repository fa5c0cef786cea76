#include "apps/kv/resp.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"

enum {
    MOST_DIGITS = 18,
    LONGEST_HEADER = 1 + MOST_DIGITS + 2
};

static const char TOO_LARGE[] = "the request is too large";

static resp_outcome refuse_request(resp_request *request, const char *refusal)
{
    request->refusal = refusal;
    return RESP_REFUSED;
}

bool resp_parse_number(mr_bytes text, uint64_t *number)
{
    if (text.size == 0 || text.size > MOST_DIGITS) {
        return false;
    }
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9') {
            return false;
        }
        *number = *number * 10 + (uint64_t)(text.data[i] - '0');
    }
    return true;
}

bool resp_is_keyword(mr_bytes word, const char *keyword)
{
    return strlen(keyword) == word.size && strncasecmp(keyword, word.data, word.size) == 0;
}

static resp_outcome add_word(resp_request *request, size_t start, size_t end)
{
    if (request->count == request->capacity) {
        failure why = {0};
        mr_span *words =
            array_grow(request->words, &request->capacity, request->count + 1, sizeof *words, &why);
        if (words == NULL) {
            return refuse_request(request, "out of memory");
        }
        request->words = words;
    }
    request->words[request->count++] = (mr_span){(uint32_t)start, (uint32_t)end};
    return RESP_WHOLE;
}

/* Parses a line such as "$12" at `*at`, and moves past it. */
static resp_outcome parse_header(resp_request *request, mr_bytes input, char mark, size_t *at,
                                 uint64_t *number)
{
    const char *line = input.data + *at;
    size_t size = min_u64(input.size - *at, LONGEST_HEADER);
    if (size > 0 && line[0] != mark) {
        return refuse_request(request, "expected '$'");
    }
    const char *end = memchr(line, '\n', size);
    if (end == NULL && size < LONGEST_HEADER) {
        return RESP_PARTIAL;
    }
    if (end == NULL || end[-1] != '\r' ||
        !resp_parse_number(mr_bytes_of(line + 1, (size_t)(end - line) - 2), number)) {
        return refuse_request(request, "invalid length");
    }
    *at += (size_t)(end - line) + 1;
    return RESP_WHOLE;
}

static resp_outcome parse_bulk(resp_request *request, mr_bytes input, size_t limit)
{
    size_t start = request->size;
    uint64_t size = 0;
    resp_outcome outcome = parse_header(request, input, '$', &start, &size);
    if (outcome != RESP_WHOLE) {
        return outcome;
    }
    uint64_t end = start + size;
    if (end + 2 > limit) {
        return refuse_request(request, TOO_LARGE);
    }
    if (end + 2 > input.size) {
        return RESP_PARTIAL;
    }
    if (memcmp(input.data + end, "\r\n", 2) != 0) {
        return refuse_request(request, "a string is longer than its stated length");
    }
    request->size = end + 2;
    return add_word(request, start, end);
}

static resp_outcome parse_array(resp_request *request, mr_bytes input, size_t limit)
{
    resp_outcome outcome = RESP_WHOLE;
    if (request->size == 0) {
        uint64_t count = 0;
        outcome = parse_header(request, input, '*', &request->size, &count);
        if (outcome == RESP_WHOLE && count > RESP_MOST_WORDS) {
            return refuse_request(request, "too many arguments");
        }
        request->announced = count;
    }
    while (outcome == RESP_WHOLE && request->count < request->announced) {
        outcome = parse_bulk(request, input, limit);
    }
    return outcome;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Adds the word at `*at`, and moves past it. Words are not copied, so they can have no escapes. */
static resp_outcome parse_inline_word(resp_request *request, size_t *at)
{
    static const char BAD_QUOTES[] =
        "in an inline command, quotes must enclose a whole word, with no backslash in it";
    const char *line = request->start;
    size_t start = *at;
    char quote = line[start];
    if (quote != '"' && quote != '\'') {
        for (; !is_blank(line[*at]); ++*at) {
            if (line[*at] == '"' || line[*at] == '\'') {
                return refuse_request(request, BAD_QUOTES);
            }
        }
        return add_word(request, start, *at);
    }
    size_t end = start + 1;
    while (line[end] != quote && line[end] != '\\' && line[end] != '\n') {
        end++;
    }
    *at = end + 1;
    return line[end] == quote && is_blank(line[*at]) ? add_word(request, start + 1, end)
                                                     : refuse_request(request, BAD_QUOTES);
}

/* Words between blanks, as typed into a terminal. */
static resp_outcome parse_inline(resp_request *request, mr_bytes input)
{
    const char *line_end = memchr(input.data, '\n', min_u64(input.size, RESP_LONGEST_INLINE));
    if (line_end == NULL) {
        return input.size < RESP_LONGEST_INLINE ? RESP_PARTIAL
                                                : refuse_request(request, "the line is too long");
    }
    request->size = (size_t)(line_end - input.data) + 1;
    /* Any web page can make a browser post lines of its choice to a loopback port. */
    if (memmem(input.data, request->size, " HTTP/1.", 8) != NULL) {
        return refuse_request(request, "this is not a web server");
    }
    for (size_t at = 0; at < request->size; at++) {
        if (!is_blank(input.data[at]) && parse_inline_word(request, &at) != RESP_WHOLE) {
            return RESP_REFUSED;
        }
    }
    return RESP_WHOLE;
}

resp_outcome resp_parse(resp_request *request, mr_bytes input, size_t limit)
{
    if (input.size == 0) {
        return RESP_PARTIAL;
    }
    request->start = input.data;
    input.size = min_u64(input.size, limit);
    resp_outcome outcome =
        input.data[0] == '*' ? parse_array(request, input, limit) : parse_inline(request, input);
    return outcome == RESP_PARTIAL && input.size == limit ? refuse_request(request, TOO_LARGE)
                                                          : outcome;
}

void resp_request_reset(resp_request *request)
{
    *request = (resp_request){.words = request->words, .capacity = request->capacity};
}

void resp_request_free(resp_request *request)
{
    free(request->words);
    *request = (resp_request){0};
}

static void put_line(buffer *out, char mark, const char *text)
{
    buffer_append(out, &mark, 1);
    buffer_append(out, text, strlen(text));
    buffer_append(out, "\r\n", 2);
}

/* By hand, since printf would take a good part of a GET's time. */
static void put_header(buffer *out, char mark, uint64_t number)
{
    char line[24];
    char *start = line + sizeof line;
    *--start = '\n';
    *--start = '\r';
    do {
        *--start = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    *--start = mark;
    buffer_append(out, start, (size_t)(line + sizeof line - start));
}

void resp_put_status(buffer *out, const char *status)
{
    put_line(out, '+', status);
}

void resp_put_integer(buffer *out, uint64_t number)
{
    put_header(out, ':', number);
}

void resp_put_array(buffer *out, size_t count)
{
    put_header(out, '*', count);
}

void resp_put_bulk(buffer *out, mr_bytes bytes)
{
    if (bytes.data == NULL) {
        put_line(out, '$', "-1");
        return;
    }
    put_header(out, '$', bytes.size);
    buffer_reserve(out, bytes.size + 2);
    buffer_append(out, bytes.data, bytes.size);
    buffer_append(out, "\r\n", 2);
}

void resp_put_value(buffer *out, mr_bytes value, uint64_t protocol)
{
    if (value.data == NULL && protocol == 3) {
        put_line(out, '_', "");
    } else {
        resp_put_bulk(out, value);
    }
}

void resp_put_map(buffer *out, size_t pairs, uint64_t protocol)
{
    put_header(out, protocol == 3 ? '%' : '*', protocol == 3 ? pairs : 2 * pairs);
}

void resp_put_error(buffer *out, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *next = text; *next != '\0'; next++) {
        if ((unsigned char)*next < ' ' || *next == 0x7f) {
            *next = ' ';
        }
    }
    put_line(out, '-', text);
}
