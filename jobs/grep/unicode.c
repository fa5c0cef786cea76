#include "grep/unicode.h"

#include <stdlib.h>

#include "grep/pattern.h"

#define WORD_MEMBERS "\\w\\p{M}\\p{Pc}"
#define WORD "[" WORD_MEMBERS "]"
#define BOUNDARY "(?(?<=" WORD ")(?!" WORD ")|(?=" WORD "))"
#define NO_BOUNDARY "(?(?<=" WORD ")(?=" WORD ")|(?!" WORD "))"

static const struct {
    const char *piece;
    const char *replacement;
    bool in_class;
    bool needs_folding;
} REPLACEMENTS[] = {
    {"\\w", WORD, false, false},
    {"\\W", "[^" WORD_MEMBERS "]", false, false},
    {"\\b", BOUNDARY, false, false},
    {"\\B", NO_BOUNDARY, false, false},
    {"\\w", WORD_MEMBERS, true, false},
    {"[:word:]", WORD_MEMBERS, true, false},
    {"[:alpha:]", "[:alpha:]\\p{M}", true, false},
    {"[:alnum:]", "[:alnum:]\\p{M}", true, false},
    {"[:upper:]", "\\p{L&}", true, true},
    {"[:lower:]", "\\p{L&}", true, true},
};

size_t grep_ascii_prefix(mr_bytes text)
{
    size_t at = 0;
    for (uint64_t words[4]; text.size - at >= sizeof words; at += sizeof words) {
        memcpy(words, text.data + at, sizeof words);
        if (((words[0] | words[1] | words[2] | words[3]) & UINT64_C(0x8080808080808080)) != 0) {
            break;
        }
    }
    while (at < text.size && (uint8_t)text.data[at] < 0x80) {
        at++;
    }
    return at;
}

bool grep_has_classes(const char *pattern)
{
    for (const char *at = pattern; *at != '\0'; at++) {
        if ((at[0] == '\\' && grep_is_one_of(at[1], "bBdDsSwW")) || strncmp(at, "[:", 2) == 0) {
            return true;
        }
    }
    return false;
}

static size_t size_through(const char *at, const char *closing)
{
    const char *found = strstr(at, closing);
    return found != NULL ? (size_t)(found - at) + strlen(closing) : strlen(at);
}

/* The size of the next piece of syntax. `extended` is whether (?x) has made # start a comment. */
static size_t read_piece(const char *at, bool *in_class, bool *extended)
{
    if (at[0] == '\\') {
        return at[1] == 'Q' ? size_through(at, "\\E") : strnlen(at, at[1] == 'c' ? 3 : 2);
    }
    if (*in_class) {
        *in_class = *at != ']';
        return grep_named_class_size(at) > 0 ? grep_named_class_size(at) : 1;
    }
    if (*at == '[') {
        *in_class = true;
        size_t size = at[1] == '^' ? 2 : 1;
        return size + (at[size] == ']');
    }
    if (strncmp(at, "(?", 2) == 0) {
        *extended |= memchr(at + 2, 'x', strspn(at + 2, "^imnsxJU")) != NULL;
        return at[2] == '#' ? size_through(at, ")") : 2;
    }
    return *extended && *at == '#' && strchr(at, '[') != NULL ? strlen(at) : 1;
}

char *grep_unicode_pattern(const char *pattern, bool ignore_case)
{
    char *text = malloc((strlen(pattern) / 2 + 1) * sizeof BOUNDARY);
    if (text == NULL) {
        return NULL;
    }
    bool folds = ignore_case || strncmp(pattern, "(?i)", 4) == 0;
    bool in_class = false;
    bool extended = false;
    char *out = text;
    for (const char *at = pattern; *at != '\0';) {
        mr_bytes piece = mr_bytes_of(at, read_piece(at, &in_class, &extended));
        at += piece.size;
        for (size_t i = 0; i < sizeof REPLACEMENTS / sizeof *REPLACEMENTS; i++) {
            if (REPLACEMENTS[i].in_class == in_class && (folds || !REPLACEMENTS[i].needs_folding) &&
                mr_equal(piece, mr_string(REPLACEMENTS[i].piece))) {
                piece = mr_string(REPLACEMENTS[i].replacement);
                break;
            }
        }
        out = mempcpy(out, piece.data, piece.size);
    }
    *out = '\0';
    return text;
}
