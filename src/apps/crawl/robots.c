#include "apps/crawl/robots.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "apps/crawl/percent.h"
#include "base/quantity.h"

/* The groups that name the crawler, or those for "*", taken together. */
typedef struct rule_group {
    robots rules;
    bool exists;
    bool is_current; /* the lines that are being read belong to it */
} rule_group;

typedef struct parser {
    mr_bytes token;
    rule_group named;
    rule_group anyone;
    bool in_rules; /* so the next user-agent line starts a group */
} parser;

mr_bytes robots_product_token(mr_bytes user_agent)
{
    size_t size = 0;
    while (size < user_agent.size &&
           (isalnum((unsigned char)user_agent.data[size]) || user_agent.data[size] == '-' ||
            user_agent.data[size] == '_')) {
        size++;
    }
    return mr_bytes_of(user_agent.data, size);
}

static bool same_word(mr_bytes a, mr_bytes b)
{
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

/* Removes from `rest`, and returns, what comes before any of these bytes. That byte goes too. */
static mr_bytes take_until(mr_bytes *rest, char one, char other)
{
    mr_bytes taken = mr_bytes_of(rest->data, 0);
    while (taken.size < rest->size && rest->data[taken.size] != one &&
           rest->data[taken.size] != other) {
        taken.size++;
    }
    size_t used = taken.size + (taken.size < rest->size);
    *rest = mr_bytes_of(rest->data + used, rest->size - used);
    return taken;
}

static mr_bytes trim(mr_bytes text)
{
    while (text.size > 0 && isspace((unsigned char)text.data[0])) {
        text = mr_bytes_of(text.data + 1, text.size - 1);
    }
    while (text.size > 0 && isspace((unsigned char)text.data[text.size - 1])) {
        text.size--;
    }
    return text;
}

/* Spells `text` so that paths and patterns compare: a * or $ that means itself is escaped. */
static void append_literal(mr_bytes text, buffer *out)
{
    while (text.size > 0) {
        const char *end = text.data + text.size;
        mr_bytes plain = take_until(&text, '*', '$');
        percent_normalise(plain, out);
        if (plain.data + plain.size < end) {
            buffer_append(out, plain.data[plain.size] == '*' ? "%2A" : "%24", 3);
        }
    }
}

static void add_rule(robots *to, bool allows, mr_bytes pattern)
{
    if (pattern.size == 0) {
        return;
    }
    buffer *out = &to->rules;
    bool anchored = pattern.data[pattern.size - 1] == '$';
    pattern.size -= anchored;
    buffer_append(out, allows ? "+" : "-", 1);
    while (pattern.size > 0) {
        size_t size = pattern.size;
        mr_bytes literal = take_until(&pattern, '*', '*');
        append_literal(literal, out);
        buffer_append(out, "*", literal.size < size);
    }
    buffer_append(out, "$", anchored);
    buffer_append(out, "", 1);
}

static void add_delay(robots *to, mr_bytes value)
{
    char text[32] = "";
    double seconds = 0;
    if (value.size < sizeof text) {
        memcpy(text, value.data, value.size);
    }
    if (quantity_parse_double(text, &seconds)) {
        to->crawl_delay = fmax(to->crawl_delay, seconds);
    }
}

static void match_agent(rule_group *group, bool starts_group, bool is_match)
{
    group->is_current = is_match || (group->is_current && !starts_group);
    group->exists |= is_match;
}

static void read_line(parser *self, mr_bytes line)
{
    mr_bytes value = take_until(&line, '#', '#');
    size_t size = value.size;
    mr_bytes name = take_until(&value, ':', ':');
    if (name.size == size) {
        return;
    }
    name = trim(name);
    value = trim(value);
    if (same_word(name, mr_string("user-agent"))) {
        match_agent(&self->named, self->in_rules,
                    same_word(robots_product_token(value), self->token));
        match_agent(&self->anyone, self->in_rules,
                    mr_equal(take_until(&value, ' ', '\t'), mr_string("*")));
        self->in_rules = false;
        return;
    }
    bool allows = same_word(name, mr_string("allow"));
    bool is_rule = allows || same_word(name, mr_string("disallow"));
    self->in_rules |= is_rule;
    rule_group *group = self->named.is_current ? &self->named : &self->anyone;
    if (group->is_current && is_rule) {
        add_rule(&group->rules, allows, value);
    } else if (group->is_current && same_word(name, mr_string("crawl-delay"))) {
        add_delay(&group->rules, value);
    }
}

bool robots_parse(mr_bytes text, const char *user_agent, robots *parsed, failure *why)
{
    parser self = {.token = robots_product_token(mr_string(user_agent))};
    if (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0) {
        text = mr_bytes_of(text.data + 3, text.size - 3);
    }
    while (text.size > 0) {
        read_line(&self, take_until(&text, '\n', '\r'));
    }
    *parsed = self.named.exists ? self.named.rules : self.anyone.rules;
    robots_free(self.named.exists ? &self.anyone.rules : &self.named.rules);
    return buffer_check(&parsed->rules, why);
}

/* Taking the first place for each piece between stars is never wrong, so nothing backtracks. */
static bool matches(const char *pattern, mr_bytes path)
{
    for (bool first = true;; first = false) {
        size_t size = strcspn(pattern, "*$");
        if (size > path.size) {
            return false;
        }
        if (pattern[size] == '$') {
            return (!first || size == path.size) &&
                   memcmp(path.data + path.size - size, pattern, size) == 0;
        }
        const char *found = memmem(path.data, first ? size : path.size, pattern, size);
        if (found == NULL || pattern[size] == '\0') {
            return found != NULL;
        }
        path = mr_bytes_of(found + size, path.size - (size_t)(found - path.data) - size);
        pattern += size + 1;
    }
}

bool robots_allow(const robots *parsed, const char *path, failure *why)
{
    if (parsed->rules.size == 0 || strcmp(path, "/robots.txt") == 0) {
        return true;
    }
    buffer normalised = {0};
    append_literal(mr_string(path), &normalised);
    bool allowed = true;
    size_t longest = 0;
    for (size_t at = 0; at < parsed->rules.size;) {
        const char *rule = parsed->rules.data + at;
        size_t size = strlen(rule);
        if ((size > longest || (size == longest && rule[0] == '+')) &&
            matches(rule + 1, buffer_bytes(&normalised))) {
            longest = size;
            allowed = rule[0] == '+';
        }
        at += size + 1;
    }
    allowed = buffer_check(&normalised, why) && allowed;
    buffer_free(&normalised);
    return allowed;
}

void robots_free(robots *parsed)
{
    buffer_free(&parsed->rules);
}
