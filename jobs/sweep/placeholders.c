#include "sweep/placeholders.h"

#include <ctype.h>
#include <fnmatch.h>

/* Digits are a name only among numbered columns, since a regular expression has them in braces. */
static bool looks_like_name(mr_bytes text, member_list point)
{
    if (text.size > 0 && strspn(text.data, "0123456789") == text.size) {
        return member_find(point, mr_string("1")) != NULL;
    }
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (!isalpha(byte) && byte != '_' && byte < 0x80 &&
            (i == 0 || (!isdigit(byte) && byte != '-' && byte != '.'))) {
            return false;
        }
    }
    return text.size > 0;
}

/* What stands between this brace and the one that closes it; no value if another opens first. */
static mr_bytes read_braces(const char *at)
{
    size_t size = *at == '{' ? strcspn(at + 1, "{}") : 0;
    return *at == '{' && at[size + 1] == '}' ? mr_bytes_of(at + 1, size) : mr_no_value();
}

static void refuse_unknown(mr_task *task, mr_bytes name, member_list point)
{
    char known[1000] = "";
    for (size_t i = 0, used = 0; i < point.count; i++, used = strlen(known)) {
        snprintf(known + used, sizeof known - used, "%s%s", i > 0 ? ", " : "", point.items[i].name);
    }
    mr_refuse(task,
              "the command has {%.*s}, but the parameters are: %s; to keep the braces, write "
              "{{%.*s}}",
              (int)name.size, name.data, known, (int)name.size, name.data);
}

/* As in {x:03d}, which would otherwise reach the command as it is. */
static bool has_format(mr_bytes inside, member_list point)
{
    const char *colon = memchr(inside.data, ':', inside.size);
    return colon != NULL && fnmatch(":*([0-9.])[defgs]}*", colon, FNM_EXTMATCH) == 0 &&
           member_find(point, mr_bytes_of(inside.data, (size_t)(colon - inside.data))) != NULL;
}

/* Writes what the start of the text stands for, and returns how many bytes that took. */
static size_t fill_next(mr_task *task, const char *at, bool follows_dollar, member_list point,
                        FILE *out)
{
    mr_bytes inner = *at == '{' ? read_braces(at + 1) : mr_no_value();
    if (inner.data != NULL && at[inner.size + 3] == '}' &&
        (looks_like_name(inner, point) || member_find(point, inner) != NULL ||
         has_format(inner, point))) {
        fwrite(at + 1, 1, inner.size + 2, out);
        return inner.size + 4;
    }
    mr_bytes name = read_braces(at);
    const mr_member *value = name.size > 0 ? member_find(point, name) : NULL;
    if (value != NULL) {
        if (follows_dollar) {
            mr_warn(task, "dollar",
                    "${%s} becomes $ and the value; write ${{%s}} for a shell's variable",
                    value->name, value->name);
        }
        fputs(value->text, out);
        return name.size + 2;
    }
    if (!follows_dollar && looks_like_name(name, point)) {
        refuse_unknown(task, name, point);
    } else if (!follows_dollar && name.size > 0 && has_format(name, point)) {
        mr_refuse(task,
                  "the command has {%.*s}, but values are passed as they are written; for leading "
                  "zeros, write a range such as 001:100",
                  (int)name.size, name.data);
    }
    putc(*at, out);
    return 1;
}

char *placeholders_fill(mr_task *task, const char *word, member_list point)
{
    char *filled = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&filled, &size);
    for (const char *at = word; out != NULL && *at != '\0';) {
        at += fill_next(task, at, at > word && at[-1] == '$', point, out);
    }
    if (out == NULL || (ferror(out) | fclose(out)) != 0) {
        mr_fail(task, "out of memory");
    }
    if (mr_should_stop(task)) {
        free(filled);
        return NULL;
    }
    return filled;
}
