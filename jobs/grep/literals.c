#include "grep/literals.h"

enum {
    SHORTEST_USEFUL = 2
};

typedef struct reader {
    const char *at;
    bool folds;
    bool lost; /* it met something that it cannot read */
} reader;

typedef enum repetition {
    ONCE,
    REPEATED,
    OPTIONAL
} repetition;

/* The length of the shortest literal, which decides how many lines get through. */
static size_t shortest(const grep_literals *set)
{
    size_t least = set->count > 0 ? SIZE_MAX : 0;
    for (size_t i = 0; i < set->count; i++) {
        least = set->items[i].size < least ? set->items[i].size : least;
    }
    return least;
}

static void keep_better(grep_literals *best, const grep_literals *other)
{
    if (shortest(other) > shortest(best)) {
        *best = *other;
    }
}

static repetition read_quantifiers(reader *in)
{
    repetition how = ONCE;
    while (grep_is_one_of(*in->at, "?*+{")) {
        bool required = *in->at == '+';
        if (*in->at == '{') {
            required = grep_is_one_of(in->at[1], "123456789");
            in->at += 1 + strspn(in->at + 1, "0123456789,");
            if (*in->at != '}') {
                in->lost = true;
                return OPTIONAL;
            }
        }
        in->at++;
        how = required && how != OPTIONAL ? REPEATED : OPTIONAL;
    }
    return how;
}

/* From just after the opening bracket. */
static void skip_class(reader *in)
{
    in->at += *in->at == '^';
    in->at += *in->at == ']';
    while (*in->at != ']' && *in->at != '\0') {
        size_t named = grep_named_class_size(in->at);
        in->at += named > 0 ? named : 1 + (size_t)(*in->at == '\\');
    }
    in->at += *in->at == ']';
}

/* Reads anything but a group, and returns whether it is a character that stands for itself. */
static bool read_atom(reader *in)
{
    char first = *in->at++;
    if (first == '[') {
        skip_class(in);
        return false;
    }
    if (first == '\\') {
        return grep_is_punctuation(*in->at++);
    }
    if ((uint8_t)first >= 0x80) {
        while (((uint8_t)*in->at & 0xc0) == 0x80) {
            in->at++;
        }
        return !in->folds;
    }
    in->lost |= first == '{';
    /* The Kelvin sign and the long s are cases of k and s. */
    return !grep_is_one_of(first, ".^$") && !(in->folds && grep_is_one_of(first, "kKsS"));
}

static grep_literals read_alternatives(reader *in);

/* What a group looks ahead or behind at is no part of the match. PCRE2 has bounded the nesting. */
static grep_literals read_group(reader *in)
{
    bool looks = in->at[1] == '?' && grep_is_one_of(in->at[2], "=!<");
    in->at += in->at[1] == '?' ? 2 + strspn(in->at + 2, "i<") : 1;
    in->at += in->at[-1] != '(' && *in->at != ')';
    grep_literals inside = read_alternatives(in);
    in->at += *in->at == ')';
    return read_quantifiers(in) == OPTIONAL || looks ? (grep_literals){0} : inside;
}

static grep_literals read_sequence(reader *in)
{
    grep_literals best = {0};
    const char *run = in->at;
    while (*in->at != '\0' && *in->at != '|' && *in->at != ')') {
        if (*in->at == '(') {
            grep_literals group = read_group(in);
            keep_better(&best, &group);
            run = in->at;
            continue;
        }
        bool literal = read_atom(in);
        grep_literals so_far = {{mr_bytes_of(run, (size_t)(in->at - run))}, 1};
        repetition how = read_quantifiers(in);
        if (literal && how != OPTIONAL) {
            keep_better(&best, &so_far);
        }
        run = literal && how == ONCE ? run : in->at;
    }
    return best;
}

static grep_literals read_alternatives(reader *in)
{
    grep_literals all = read_sequence(in);
    while (*in->at == '|') {
        in->at++;
        grep_literals next = read_sequence(in);
        if (all.count == 0 || next.count == 0 || all.count + next.count > GREP_MOST_LITERALS) {
            all.count = 0;
        } else {
            memcpy(all.items + all.count, next.items, next.count * sizeof *next.items);
            all.count += next.count;
        }
    }
    return all;
}

grep_literals grep_literals_find(const grep_pattern *pattern, grep_traits traits)
{
    reader in = {.at = traits.familiar ? pattern->text : "", .folds = traits.folds};
    grep_literals found = read_alternatives(&in);
    bool useful = !in.lost && *in.at == '\0' && shortest(&found) >= SHORTEST_USEFUL;
    return useful ? found : (grep_literals){0};
}
