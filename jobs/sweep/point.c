#include "sweep/point.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>

#define DIGITS "0123456789"

const mr_member *member_find(member_list list, mr_bytes name)
{
    for (size_t i = 0; i < list.count; i++) {
        if (mr_equal(mr_string(list.items[i].name), name)) {
            return &list.items[i];
        }
    }
    return NULL;
}

bool is_fixed_column(const char *name)
{
    return strcmp(name, STATUS_COLUMN) == 0 || strcmp(name, SECONDS_COLUMN) == 0 ||
           strcmp(name, ERRORS_COLUMN) == 0;
}

bool is_utf8(mr_bytes text)
{
    json_t *string = json_stringn(text.data, text.size);
    bool is_valid = string != NULL;
    json_decref(string);
    return is_valid;
}

mr_type type_of_text(const char *text)
{
    const char *digits = text + (*text == '-');
    if (*digits == '\0' || strchr(DIGITS ".", *digits) == NULL ||
        (*digits == '0' && strspn(digits, DIGITS) > 1) ||
        digits[strspn(digits, DIGITS ".eE+-")] != '\0') {
        return MR_TEXT;
    }
    char *end = NULL;
    errno = 0;
    if (digits[strspn(digits, DIGITS)] == '\0') {
        (void)strtoll(text, &end, 10);
        return errno == 0 ? MR_INT64 : MR_TEXT;
    }
    return isfinite(strtod(text, &end)) && *end == '\0' ? MR_DOUBLE : MR_TEXT;
}

/* JSON wants a digit on both sides of a point. */
static bool is_json_double(const char *text)
{
    const char *point = strchr(text, '.');
    return type_of_text(text) == MR_DOUBLE &&
           (point == NULL || (point > text && point[-1] != '-' && strspn(point + 1, DIGITS) > 0));
}

const char *member_json_text(const mr_member *member, char room[NUMBER_TEXT_SIZE])
{
    if (member->type != MR_DOUBLE || is_json_double(member->text)) {
        return member->type == MR_NONE ? "" : member->text;
    }
    double number = strtod(member->text, NULL);
    if (!isfinite(number)) {
        return isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    }
    snprintf(room, NUMBER_TEXT_SIZE, number == floor(number) ? "%.1f" : "%.17g", number);
    return room;
}

const char *member_canonical_text(const mr_member *member, char room[NUMBER_TEXT_SIZE])
{
    if ((member->type == MR_TEXT ? type_of_text(member->text) : member->type) != MR_DOUBLE) {
        return member->type == MR_NONE ? "" : member->text;
    }
    double number = strtod(member->text, NULL);
    snprintf(room, NUMBER_TEXT_SIZE, number == floor(number) ? "%.0f" : "%.17g",
             isnan(number) ? NAN : number);
    return room;
}

void member_write(FILE *out, bool is_first, const char *name, const mr_member *value)
{
    char room[NUMBER_TEXT_SIZE];
    putc(is_first ? '{' : ',', out);
    mr_json_write_string(out, mr_string(name));
    putc(':', out);
    if (value->type == MR_TEXT) {
        mr_json_write_string(out, mr_bytes_of(value->text, value->size));
    } else {
        fputs(value->type == MR_NONE ? "null" : member_json_text(value, room), out);
    }
}

bool point_encode(mr_task *task, member_list point, job_buffer *out, size_t *size)
{
    for (const mr_member *each = point.items; each < point.items + point.count; each++) {
        size_t end = *size + strlen(each->name) + each->size + 3;
        if (job_buffer_reserve(task, out, end) == NULL) {
            return false;
        }
        out->data[*size] = (char)-each->type;
        stpcpy(stpcpy(out->data + *size + 1, each->name) + 1, each->text);
        *size = end;
    }
    return true;
}

member_list point_decode(mr_task *task, mr_bytes encoded, job_buffer *room)
{
    size_t count = 0;
    for (size_t at = 0; at < encoded.size; count++) {
        mr_member next = {.type = -encoded.data[at], .name = encoded.data + at + 1};
        next.text = next.name + strlen(next.name) + 1;
        next.size = strlen(next.text);
        at = (size_t)(next.text - encoded.data) + next.size + 1;
        if (job_buffer_reserve(task, room, (count + 1) * sizeof next) == NULL) {
            return (member_list){0};
        }
        memcpy(room->data + count * sizeof next, &next, sizeof next);
    }
    return (member_list){(const mr_member *)(void *)room->data, count};
}
