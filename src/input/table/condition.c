#include "input/table/condition.h"

#include <strings.h>

#include "base/array.h"

static const char SPACES[] = " \t\r\n";
static const char SIGNS[] = "=!<>~";

static const struct {
    const char *sign;
    unsigned accepts;
} OPERATORS[] = {{"<=", IS_LESS | IS_EQUAL},
                 {">=", IS_GREATER | IS_EQUAL},
                 {"!=", IS_LESS | IS_GREATER},
                 {"<>", IS_LESS | IS_GREATER},
                 {"==", IS_EQUAL},
                 {"=~", MATCHES},
                 {"!~", DOES_NOT_MATCH},
                 {"=", IS_EQUAL},
                 {"<", IS_LESS},
                 {">", IS_GREATER},
                 {"~", MATCHES},
                 {" is null", IS_NULL},
                 {" is not null", IS_NOT_NULL}};

bool condition_refuse(const row_condition *which, failure *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(why, MR_REFUSED, format, arguments);
    va_end(arguments);
    return fail_within(why, "--where '%s'", which->text);
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

/* Copies what is within quotes, in which a quote is doubled. Returns what follows, or NULL. */
static const char *unquote(const char *text, char *out)
{
    for (const char *at = text + 1; *at != '\0'; at++) {
        if (*at == text[0] && *++at != text[0]) {
            *out = '\0';
            return at;
        }
        *out++ = *at;
    }
    return NULL;
}

static void copy_trimmed(const char *text, size_t size, char *out)
{
    while (size > 0 && strchr(SPACES, text[size - 1]) != NULL) {
        size--;
    }
    memcpy(out, text, size);
    out[size] = '\0';
}

static bool is_blank(const char *text)
{
    return text[strspn(text, SPACES)] == '\0';
}

/* Returns what follows the operator, or NULL if none is at the start of the text. */
static const char *take_operator(const char *text, unsigned *accepts)
{
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        size_t size = strlen(OPERATORS[i].sign);
        if (strncasecmp(text, OPERATORS[i].sign, size) == 0 &&
            (OPERATORS[i].accepts < IS_NULL || is_blank(text + size))) {
            *accepts = OPERATORS[i].accepts;
            return text + size;
        }
    }
    return NULL;
}

/* Such as the value of "city = Oslo and year > 2000". */
static bool holds_another_condition(const char *value)
{
    static const char *const JOINS[] = {" and ", " or ", "&", "|", ","};
    for (size_t i = 0; i < COUNT_OF(JOINS); i++) {
        const char *at = strcasestr(value, JOINS[i]);
        if (at != NULL && (strpbrk(at, "=<>~") != NULL || strcasestr(at, " null") != NULL)) {
            return true;
        }
    }
    return false;
}

static bool take_value(const char *text, char *value, row_condition *parsed, failure *why)
{
    static const char ONE_EACH[] = "give one condition in each --where; all of them must hold";
    text += strspn(text, SPACES);
    parsed->value = value;
    parsed->is_quoted = is_quote(*text);
    if (parsed->is_quoted) {
        const char *rest = unquote(text, value);
        return (rest != NULL && is_blank(rest)) ||
               condition_refuse(parsed, why, "%s",
                                rest == NULL                    ? "a quote is not closed"
                                : holds_another_condition(rest) ? ONE_EACH
                                                                : "text follows the closing quote");
    }
    copy_trimmed(text, strlen(text), value);
    if (parsed->accepts >= IS_NULL) {
        return true;
    }
    if (value[0] == '\0') {
        return condition_refuse(parsed, why, "the value is missing; empty text is \"\"");
    }
    if (parsed->accepts >= MATCHES) {
        return true;
    }
    if (strchr(SIGNS, value[0]) != NULL) {
        return condition_refuse(parsed, why, "the operator must be one of = != < <= > >= ~");
    }
    if (strcasecmp(value, "null") == 0) {
        return condition_refuse(parsed, why,
                                "no comparison holds for a null; write 'COLUMN is null' or "
                                "'COLUMN is not null', or quote the text");
    }
    return !holds_another_condition(value) ||
           condition_refuse(parsed, why, "%s. If this is one value, quote it", ONE_EACH);
}

bool condition_parse(const char *text, row_condition *parsed, failure *why)
{
    size_t room = strlen(text) + 1;
    *parsed = (row_condition){.text = text, .column = array_new(2, room, why)};
    if (parsed->column == NULL) {
        return false;
    }
    const char *start = text + strspn(text, SPACES);
    const char *name_end = is_quote(*start) ? unquote(start, parsed->column) : start;
    const char *at = name_end;
    const char *rest = NULL;
    while (at != NULL && *at != '\0' && (rest = take_operator(at, &parsed->accepts)) == NULL &&
           (name_end == start || strchr(SPACES, *at) != NULL)) {
        at++;
    }
    if (rest == NULL || at == start) {
        return condition_refuse(parsed, why,
                                "expected COLUMN OP VALUE, where OP is one of = != < <= > >= ~");
    }
    if (name_end == start) {
        copy_trimmed(start, (size_t)(at - start), parsed->column);
    }
    return take_value(rest, parsed->column + room, parsed, why);
}
