#include "sort/key.h"

#include <millrace/program.h>

#include "sort/scan.h"

static const char LETTERS[] = "bfghnrV";

void sort_key_add_ordering(sort_key *key, char letter)
{
    if (strchr("ghnV", letter) != NULL && letter != key->ordering) {
        *(key->ordering == SORT_TEXT ? &key->ordering : &key->conflict) = letter;
    }
}

bool sort_key_check(mr_job *job, const sort_key *key)
{
    if (key->conflict != 0) {
        mr_job_refuse(job, "the orderings -%c and -%c do not go together", key->ordering,
                      key->conflict);
    }
    return key->conflict == 0;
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
    for (; **at != '\0' && strchr(LETTERS, **at) != NULL; ++*at) {
        place->skip_blanks |= **at == 'b';
        key->fold_case |= **at == 'f';
        sort_key_add_ordering(key, **at);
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
    if (ok && *at != '\0' && strchr("diMR", *at) != NULL) {
        mr_job_refuse(job, "-k %s: the ordering '%c' is not supported; b, f, g, h, n, r and V are",
                      text, *at);
        return false;
    }
    if (!ok || *at != '\0') {
        mr_job_refuse(job, "-k %s: a key is F[.C][bfghnrV][,F[.C][bfghnrV]], such as 2,2n", text);
        return false;
    }
    if (key->start.field == 0 || key->start.character == 0 || (has_end && key->end.field == 0)) {
        mr_job_refuse(job, "-k %s: fields and characters count from 1", text);
        return false;
    }
    if (strpbrk(text, LETTERS) == NULL) {
        key->start.skip_blanks = usual->start.skip_blanks;
        key->end.skip_blanks = usual->end.skip_blanks;
        key->ordering = usual->ordering;
        key->conflict = usual->conflict;
        key->reverse = usual->reverse;
        key->fold_case = usual->fold_case;
    }
    return sort_key_check(job, key);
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
