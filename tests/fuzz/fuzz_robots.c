/* The input is a path, a line end and a robots.txt. The verdict must be that of a plain matcher
 * that tries everything, and must not change with the kind of line end.
 * Links: millrace_robots
 */
#include <stdlib.h>

#include "apps/crawl/percent.h"
#include "apps/crawl/robots.h"
#include "base/array.h"

enum {
    LONGEST_PATH = 64
};

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

/* reached[i] says whether the pattern so far can match the first i bytes. */
static bool matches_plainly(const char *pattern, mr_bytes path)
{
    bool reached[3 * LONGEST_PATH + 1] = {true};
    for (; *pattern != '\0' && *pattern != '$'; pattern++) {
        bool before = false;
        for (size_t i = 0; i <= path.size; i++) {
            bool here = reached[i];
            reached[i] = *pattern == '*' ? here || before : before && path.data[i - 1] == *pattern;
            before = *pattern == '*' ? reached[i] : here;
        }
    }
    require(*pattern == '\0' || pattern[1] == '\0');
    return *pattern == '$' ? reached[path.size] : memchr(reached, true, path.size + 1) != NULL;
}

static bool allows_plainly(const robots *parsed, const char *path)
{
    buffer escaped = {0};
    buffer spelt = {0};
    for (const char *at = path; *at != '\0'; at++) {
        buffer_printf(&escaped, *at == '*' || *at == '$' ? "%%%02X" : "%c", *at);
    }
    percent_normalise(buffer_bytes(&escaped), &spelt);
    size_t longest[2] = {0, 0};
    for (size_t at = 0; at < parsed->rules.size; at += strlen(parsed->rules.data + at) + 1) {
        const char *rule = parsed->rules.data + at;
        require((rule[0] == '+' || rule[0] == '-') && rule[1] != '\0');
        if (matches_plainly(rule + 1, buffer_bytes(&spelt))) {
            longest[rule[0] == '+'] = max_u64(longest[rule[0] == '+'], strlen(rule));
        }
    }
    buffer_free(&escaped);
    buffer_free(&spelt);
    return longest[1] >= longest[0] || strcmp(path, "/robots.txt") == 0;
}

static void check_line_ends(mr_bytes text, const robots *parsed, failure *why)
{
    buffer changed = {0};
    for (size_t i = 0; i < text.size; i++) {
        buffer_append(&changed, "\r", text.data[i] == '\n');
        buffer_append(&changed, text.data + i, 1);
    }
    robots again;
    require(robots_parse(buffer_bytes(&changed), "MILLRACE", &again, why));
    require(mr_equal(buffer_bytes(&again.rules), buffer_bytes(&parsed->rules)));
    require(again.crawl_delay == parsed->crawl_delay && again.crawl_delay >= 0);
    robots_free(&again);
    buffer_free(&changed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *line_end = memchr(data, '\n', min_u64(size, LONGEST_PATH));
    if (line_end == NULL) {
        return 0;
    }
    char path[LONGEST_PATH] = "";
    size_t path_size = (size_t)(line_end - data);
    memcpy(path, data, path_size);
    mr_bytes text = mr_bytes_of(line_end + 1, size - path_size - 1);

    failure why = {0};
    robots parsed;
    require(robots_parse(text, "millrace/1", &parsed, &why));
    require(robots_allow(&parsed, path, &why) == allows_plainly(&parsed, path));
    check_line_ends(text, &parsed, &why);
    robots_free(&parsed);
    return 0;
}
