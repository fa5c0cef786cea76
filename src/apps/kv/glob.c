#include "apps/kv/glob.h"

static unsigned char take_literal(mr_bytes pattern, size_t *at)
{
    *at += pattern.data[*at] == '\\' && *at + 1 < pattern.size;
    return (unsigned char)pattern.data[(*at)++];
}

/* `*at` is just past the opening bracket. */
static bool take_class(mr_bytes pattern, size_t *at, unsigned char byte)
{
    bool negated = *at < pattern.size && pattern.data[*at] == '^';
    bool found = false;
    for (*at += negated; *at < pattern.size && pattern.data[*at] != ']';) {
        unsigned char first = take_literal(pattern, at);
        unsigned char last = first;
        if (*at + 1 < pattern.size && pattern.data[*at] == '-' && pattern.data[*at + 1] != ']') {
            ++*at;
            last = take_literal(pattern, at);
        }
        found |= (first <= byte && byte <= last) || (last <= byte && byte <= first);
    }
    *at += *at < pattern.size;
    return found != negated;
}

/* Moves past one element other than a star, and says whether it matches `byte`. */
static bool take_element(mr_bytes pattern, size_t *at, unsigned char byte)
{
    char mark = pattern.data[*at];
    if (mark != '?' && mark != '[') {
        return take_literal(pattern, at) == byte;
    }
    ++*at;
    return mark == '?' || take_class(pattern, at, byte);
}

/* Only the latest star is ever retried, so the time is at most the product of the sizes. */
bool glob_matches(mr_bytes pattern, mr_bytes text)
{
    size_t at = 0;
    size_t after_star = 0;
    size_t star_end = 0;
    for (size_t next = 0; next < text.size;) {
        if (at < pattern.size && pattern.data[at] == '*') {
            after_star = ++at;
            star_end = next;
        } else if (at < pattern.size &&
                   take_element(pattern, &at, (unsigned char)text.data[next])) {
            next++;
        } else if (after_star > 0) {
            at = after_star;
            next = ++star_end;
        } else {
            return false;
        }
    }
    while (at < pattern.size && pattern.data[at] == '*') {
        at++;
    }
    return at == pattern.size;
}
