#include "sort_key.h"

#include <millrace/program.h>

/* The first byte of a number. A negative number is its magnitude, inverted. */
enum {
    NUMBER_ZERO = 0x80,
    NUMBER_SHORT = 0x81, /* plus the digits before the point */
    NUMBER_LONG = 0xff   /* four more bytes count those digits */
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* A number too large to hold lies past the end of any line, so it is capped. */
static bool parse_count(const char **at, size_t *count)
{
    const char *start = *at;
    for (*count = 0; is_digit(**at); ++*at) {
        *count = *count < SIZE_MAX / 16 ? *count * 10 + (size_t)(**at - '0') : *count;
    }
    return *at > start;
}

static bool parse_place(const char **at, sort_place *place, sort_key *key)
{
    if (!parse_count(at, &place->field)) {
        return false;
    }
    if (**at == '.') {
        ++*at;
        if (!parse_count(at, &place->character)) {
            return false;
        }
    }
    for (; **at != '\0' && strchr("bfnr", **at) != NULL; ++*at) {
        place->skip_blanks |= **at == 'b';
        key->fold_case |= **at == 'f';
        key->numeric |= **at == 'n';
        key->reverse |= **at == 'r';
    }
    return true;
}

bool sort_key_parse(mr_job *job, const char *text, const sort_key *usual, sort_key *key)
{
    *key = (sort_key){.start.character = 1};
    const char *at = text;
    bool ok = parse_place(&at, &key->start, key);
    bool has_end = ok && *at == ',';
    if (has_end) {
        at++;
        ok = parse_place(&at, &key->end, key);
    }
    if (ok && *at != '\0' && strchr("dghiMRV", *at) != NULL) {
        mr_job_refuse(job, "-k %s: the ordering '%c' is not supported; b, f, n and r are", text,
                      *at);
        return false;
    }
    if (!ok || *at != '\0') {
        mr_job_refuse(job, "-k %s: a key is F[.C][bfnr][,F[.C][bfnr]], such as 2,2n", text);
        return false;
    }
    if (key->start.field == 0 || key->start.character == 0 || (has_end && key->end.field == 0)) {
        mr_job_refuse(job, "-k %s: fields and characters count from 1", text);
        return false;
    }
    if (strpbrk(text, "bfnr") == NULL) {
        key->start.skip_blanks = usual->start.skip_blanks;
        key->end.skip_blanks = usual->end.skip_blanks;
        key->numeric = usual->numeric;
        key->reverse = usual->reverse;
        key->fold_case = usual->fold_case;
    }
    return true;
}

/* A record can hold an LF under --delimiter; it is then a blank, as under GNU's -z. */
static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n';
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at)) {
        at++;
    }
    return at;
}

static const char *field_end(const char *at, const char *end, int separator)
{
    if (separator != SORT_AT_BLANKS) {
        const char *found = memchr(at, separator, (size_t)(end - at));
        return found != NULL ? found : end;
    }
    at = skip_blanks(at, end);
    while (at < end && !is_blank(*at)) {
        at++;
    }
    return at;
}

static const char *skip_fields(const char *at, const char *end, int separator, size_t count)
{
    for (; count > 0 && at < end; count--) {
        at = field_end(at, end, separator);
        at += separator != SORT_AT_BLANKS && at < end;
    }
    return at;
}

/* Characters are counted on past the end of their field, as far as the end of the line. */
static const char *skip_characters(const char *at, const char *end, bool blanks, size_t count)
{
    at = blanks ? skip_blanks(at, end) : at;
    return count < (size_t)(end - at) ? at + count : end;
}

mr_bytes sort_key_find(const sort_key *key, int separator, mr_bytes line)
{
    const char *end = line.data + line.size;
    const char *field = skip_fields(line.data, end, separator, key->start.field - 1);
    const char *start =
        skip_characters(field, end, key->start.skip_blanks, key->start.character - 1);
    if (key->end.field > 0) {
        field = key->end.field >= key->start.field
                    ? skip_fields(field, end, separator, key->end.field - key->start.field)
                    : skip_fields(line.data, end, separator, key->end.field - 1);
        end = key->end.character > 0
                  ? skip_characters(field, end, key->end.skip_blanks, key->end.character)
                  : field_end(field, end, separator);
    }
    return mr_bytes_of(start, end > start ? (size_t)(end - start) : 0);
}

void sort_key_invert(char *start, const char *end)
{
    for (; start < end; start++) {
        *start = (char)~*start;
    }
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at;
}

static char *encode_length(size_t digits, char *out)
{
    if (digits < NUMBER_LONG - NUMBER_SHORT) {
        *out++ = (char)(NUMBER_SHORT + digits);
        return out;
    }
    *out++ = (char)NUMBER_LONG;
    for (int shift = 24; shift >= 0; shift -= 8) {
        *out++ = (char)(digits >> shift);
    }
    return out;
}

/* Two digits a byte, each plus one, so that a zero can end them. */
static char *encode_digits(const char *at, const char *end, char *out)
{
    unsigned waiting = 0;
    for (; at < end; at++) {
        if (*at == '.') {
            continue;
        }
        unsigned digit = (unsigned)(*at - '0') + 1;
        if (waiting != 0) {
            *out++ = (char)(waiting | digit);
        }
        waiting = waiting != 0 ? 0 : digit << 4;
    }
    *out++ = (char)waiting;
    return out;
}

/* Blanks, a minus, digits, a point and digits, all optional. Whatever follows is ignored. */
static char *encode_number(mr_bytes text, char *out)
{
    const char *end = text.data + text.size;
    const char *first = skip_blanks(text.data, end);
    bool negative = first < end && *first == '-';
    first += negative;
    while (first < end && *first == '0') {
        first++;
    }
    const char *point = skip_digits(first, end);
    const char *last = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
    while (last > first && (last[-1] == '0' || last[-1] == '.')) {
        last--;
    }
    if (last == first) {
        *out++ = (char)NUMBER_ZERO;
        return out;
    }
    char *after = encode_digits(first, last, encode_length((size_t)(point - first), out));
    if (negative) {
        sort_key_invert(out, after);
    }
    return after;
}

/* A 0 ends the text, so the bytes 0 and 1 become 1 1 and 1 2. */
static char *encode_text(mr_bytes text, bool fold_case, char *out)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte <= 1) {
            *out++ = 1;
            byte++;
        }
        *out++ = (char)(fold_case && byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte);
    }
    *out++ = 0;
    return out;
}

char *sort_key_encode(const sort_key *key, mr_bytes found, bool last, char *out)
{
    if (last && !key->numeric && !key->reverse && !key->fold_case) {
        memcpy(out, found.data, found.size);
        return out + found.size;
    }
    char *end = key->numeric ? encode_number(found, out) : encode_text(found, key->fold_case, out);
    if (key->reverse) {
        sort_key_invert(out, end);
    }
    return end;
}
