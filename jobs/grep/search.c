/* The line regex decides. Lines are proposed to it in the fastest way that the pattern allows: by
 * its literals, by a search of the whole block, or one after the other. Unicode's classes are
 * slow, so only lines that are not ASCII get a regex with those. */
#include "grep/search.h"

#include <stdlib.h>

#include <millrace/millrace.h>

#include "grep/literals.h"
#include "grep/regex.h"
#include "grep/unicode.h"

struct grep_search {
    grep_matcher *matcher;
    grep_regex line;
    grep_regex unicode_line; /* if the pattern has classes, or -w */
    grep_regex block;
    grep_regex literals[GREP_MOST_LITERALS];
    size_t literal_count;
    bool line_is_utf8;
    bool block_is_utf8;
    bool block_is_ascii; /* it would miss matches in other text */
};

/* One pass over some lines. */
typedef struct scan {
    mr_task *task;
    grep_search *search;
    grep_visit_fn *visit;
    void *context;
    mr_bytes lines;
    size_t done;   /* where the lines start that are not yet settled */
    size_t valid;  /* those up to here are known to be UTF-8, or ASCII if block_is_ascii */
    size_t wasted; /* a measure of the time spent on lines that did not match */
} scan;

enum {
    COST_OF_A_MATCH_CALL = 32, /* in bytes searched */
    WASTE_ALLOWED = 4 << 10    /* before literals may be given up */
};

static uint32_t options_for(bool utf8, bool ignore_case)
{
    return (utf8 ? PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C : PCRE2_NEVER_UTF) |
           (ignore_case ? PCRE2_CASELESS : 0);
}

static bool prepare_unicode(mr_job *job, grep_search *search, const char *whole, uint32_t options)
{
    char *text = grep_unicode_pattern(whole, (options & PCRE2_CASELESS) != 0);
    if (text == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    bool ok = grep_regex_compile(job, mr_string(text), options | PCRE2_UCP, &search->unicode_line);
    free(text);
    return ok;
}

/* `whole` is the pattern with what -w adds. The pattern is compiled alone first, since those
 * brackets could balance its own, and so that an error points into what the user wrote. */
static bool prepare(mr_job *job, grep_search *search, const grep_pattern *pattern, mr_bytes whole)
{
    grep_traits traits = grep_pattern_traits(pattern);
    search->line_is_utf8 = !pattern->bytes;
    search->block_is_utf8 = !pattern->bytes && !traits.bytewise;
    uint32_t line = options_for(search->line_is_utf8, pattern->ignore_case) | PCRE2_DOLLAR_ENDONLY;
    uint32_t block = options_for(search->block_is_utf8, pattern->ignore_case) | PCRE2_MULTILINE;
    if (!grep_regex_compile(job, mr_string(pattern->text), line, &search->line) ||
        (pattern->whole_words && !grep_regex_compile(job, whole, line, &search->line)) ||
        (traits.within_line && !grep_regex_compile(job, whole, block, &search->block))) {
        return false;
    }
    /* What -w adds lets more through in ASCII's terms, never less. */
    search->block_is_ascii = !pattern->bytes && grep_has_classes(pattern->text);
    if (!pattern->bytes && grep_has_classes(whole.data) &&
        !prepare_unicode(job, search, whole.data, line)) {
        return false;
    }
    grep_literals literals = grep_literals_find(pattern, traits);
    for (size_t i = 0; i < literals.count; i++) {
        if (!grep_regex_compile(job, literals.items[i], options_for(false, traits.folds),
                                &search->literals[search->literal_count++])) {
            return false;
        }
    }
    return true;
}

grep_search *grep_search_new(mr_job *job, const grep_pattern *pattern)
{
    char *word = grep_pattern_as_word(pattern->text);
    grep_search *search = calloc(1, sizeof *search);
    bool ok = word != NULL && search != NULL && (search->matcher = grep_matcher_new()) != NULL;
    if (!ok) {
        mr_job_fail(job, "out of memory");
    }
    if (!ok ||
        !prepare(job, search, pattern, mr_string(pattern->whole_words ? word : pattern->text))) {
        grep_search_free(search);
        search = NULL;
    }
    free(word);
    return search;
}

void grep_search_check_alternative(mr_job *job, const grep_pattern *pattern)
{
    grep_regex alone = {0};
    if (grep_regex_compile(job, mr_string(pattern->text), options_for(!pattern->bytes, false),
                           &alone) &&
        grep_pattern_recurses(pattern->text)) {
        mr_job_refuse(job, "bad pattern: '%s' is recursive, so it must be the only one",
                      pattern->text);
    }
    pcre2_code_free(alone.code);
}

void grep_search_free(grep_search *search)
{
    if (search != NULL) {
        pcre2_code_free(search->line.code);
        pcre2_code_free(search->unicode_line.code);
        pcre2_code_free(search->block.code);
        for (size_t i = 0; i < search->literal_count; i++) {
            pcre2_code_free(search->literals[i].code);
        }
        grep_matcher_free(search->matcher);
        free(search);
    }
}

static bool is_error(ptrdiff_t outcome)
{
    return outcome < 0 && outcome != PCRE2_ERROR_NOMATCH;
}

/* Nothing matches a byte that is not UTF-8, so the pieces between such bytes are tried in turn.
 * PCRE2_MATCH_INVALID_UTF would do the same, but in 10.42 it breaks \D, \S and \W. */
static ptrdiff_t match_line(mr_task *task, grep_search *search, mr_bytes line, bool checked)
{
    grep_regex regex = search->line;
    if (search->unicode_line.code != NULL && !(checked && search->block_is_ascii)) {
        bool ascii = grep_ascii_prefix(line) == line.size;
        regex = ascii ? regex : search->unicode_line;
        checked |= ascii;
    }
    mr_bytes rest = line;
    for (uint32_t options = 0;; options = PCRE2_NOTBOL) {
        size_t valid = search->line_is_utf8 && !checked ? mr_utf8_prefix(rest) : rest.size;
        options |= valid < rest.size ? PCRE2_NOTEOL : 0;
        ptrdiff_t outcome =
            grep_regex_run(task, search->matcher, regex, mr_bytes_of(rest.data, valid), options);
        if (is_error(outcome)) {
            grep_regex_refuse(task, outcome, line);
        }
        if (outcome != PCRE2_ERROR_NOMATCH || valid == rest.size) {
            return outcome;
        }
        rest = mr_bytes_of(rest.data + valid + 1, rest.size - valid - 1);
    }
}

bool grep_search_record(mr_task *task, grep_search *search, mr_bytes record)
{
    return match_line(task, search, record, false) >= 0;
}

static mr_bytes unsettled(const scan *pass, size_t end)
{
    return mr_bytes_of(pass->lines.data + pass->done, end - pass->done);
}

/* The start of the unsettled line that holds byte `at`. */
static size_t line_start(const scan *pass, size_t at)
{
    const char *before = memrchr(pass->lines.data + pass->done, '\n', at - pass->done);
    return before != NULL ? (size_t)(before - pass->lines.data) + 1 : pass->done;
}

/* Settles the line that holds byte `at`, and rules out those before it. An error settles all. */
static void try_line(scan *pass, size_t at)
{
    const char *start = pass->lines.data + line_start(pass, at);
    const char *end = memchr(pass->lines.data + at, '\n', pass->lines.size - at);
    mr_bytes line = mr_bytes_of(start, (size_t)(end - start));
    pass->done = (size_t)(end - pass->lines.data) + 1;
    ptrdiff_t outcome = match_line(pass->task, pass->search, line, pass->done <= pass->valid);
    if (outcome >= 0) {
        pass->visit(pass->context, line);
    } else if (is_error(outcome)) {
        pass->done = pass->lines.size;
    } else {
        pass->wasted += line.size + COST_OF_A_MATCH_CALL;
    }
}

static void try_each_line(scan *pass, size_t end)
{
    while (pass->done < end) {
        try_line(pass, pass->done);
    }
}

/* Where the regex next matches, or `end`. After an error, which single lines may be spared, it
 * sets `stuck` and proposes the next line. */
static size_t propose(const scan *pass, grep_regex regex, size_t end, bool *stuck)
{
    ptrdiff_t outcome =
        grep_regex_run(pass->task, pass->search->matcher, regex, unsettled(pass, end), 0);
    if (outcome == PCRE2_ERROR_NOMATCH) {
        return end;
    }
    *stuck |= outcome < 0;
    return pass->done + (outcome < 0 ? 0 : (size_t)outcome);
}

/* Gives up where the literals let through so many lines that they save nothing. */
static void try_literal_matches(scan *pass)
{
    const grep_search *search = pass->search;
    size_t next[GREP_MOST_LITERALS] = {0};
    size_t end = pass->lines.size;
    bool stuck = false;
    while (pass->done < end && !stuck && pass->wasted < WASTE_ALLOWED + pass->done / 2) {
        size_t first = end;
        for (size_t i = 0; i < search->literal_count; i++) {
            if (next[i] <= pass->done) {
                next[i] = propose(pass, search->literals[i], end, &stuck);
            }
            first = next[i] < first ? next[i] : first;
        }
        if (first < end) {
            try_line(pass, first);
        } else {
            pass->done = end;
        }
    }
}

static void try_block_matches(scan *pass, size_t end)
{
    for (bool stuck = false; pass->done < end && !stuck;) {
        size_t first = propose(pass, pass->search->block, end, &stuck);
        if (first < end) {
            try_line(pass, first);
        } else {
            pass->done = end;
        }
    }
}

void grep_search_lines(mr_task *task, grep_search *search, mr_bytes lines, grep_visit_fn *visit,
                       void *context)
{
    scan pass = {task, search, visit, context, lines, 0, 0, 0};
    if (search->literal_count > 0) {
        try_literal_matches(&pass);
    }
    bool by_block = search->block.native;
    while (pass.done < lines.size) {
        size_t end = lines.size;
        if (search->block_is_ascii) {
            pass.valid = pass.done + grep_ascii_prefix(unsettled(&pass, end));
            end = line_start(&pass, pass.valid);
        } else if (by_block ? search->block_is_utf8 : search->line_is_utf8) {
            pass.valid = pass.done + mr_utf8_prefix(unsettled(&pass, end));
            end = line_start(&pass, pass.valid);
        }
        if (by_block) {
            try_block_matches(&pass, end);
        }
        try_each_line(&pass, end < lines.size ? end + 1 : end); /* and the one that ended them */
    }
}
