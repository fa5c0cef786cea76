#include "grep/regex.h"

#include <stdlib.h>

#include <millrace/millrace.h>

enum {
    FIRST_STACK = 32 * 1024,
    MESSAGE_SIZE = 256
};

struct grep_matcher {
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack; /* made when first needed */
};

bool grep_regex_compile(mr_job *job, mr_bytes text, uint32_t options, grep_regex *regex)
{
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (context == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code_free(regex->code);
    regex->code =
        pcre2_compile((PCRE2_SPTR)text.data, text.size, options, &error, &offset, context);
    pcre2_compile_context_free(context);
    if (regex->code == NULL) {
        PCRE2_UCHAR message[MESSAGE_SIZE];
        pcre2_get_error_message(error, message, sizeof message);
        bool not_utf8 = error >= PCRE2_ERROR_UTF8_ERR21 && error <= PCRE2_ERROR_UTF8_ERR1;
        mr_job_refuse(job, "bad pattern: %s, at offset %zu of '%.*s'%s", (const char *)message,
                      offset, (int)text.size, text.data,
                      not_utf8 ? "; --bytes searches for any bytes" : "");
        return false;
    }
    size_t native_size = 0;
    regex->native = pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0 &&
                    pcre2_pattern_info(regex->code, PCRE2_INFO_JITSIZE, &native_size) == 0 &&
                    native_size > 0;
    return true;
}

grep_matcher *grep_matcher_new(void)
{
    grep_matcher *matcher = calloc(1, sizeof *matcher);
    if (matcher == NULL) {
        return NULL;
    }
    matcher->match = pcre2_match_data_create(1, NULL);
    matcher->limits = pcre2_match_context_create(NULL);
    if (matcher->match == NULL || matcher->limits == NULL) {
        grep_matcher_free(matcher);
        return NULL;
    }
    return matcher;
}

void grep_matcher_free(grep_matcher *matcher)
{
    if (matcher != NULL) {
        pcre2_match_data_free(matcher->match);
        pcre2_match_context_free(matcher->limits);
        pcre2_jit_stack_free(matcher->stack);
        free(matcher);
    }
}

static int run_native(mr_task *task, grep_matcher *matcher, const pcre2_code *code, mr_bytes text,
                      uint32_t options)
{
    for (;;) {
        int outcome = pcre2_jit_match(code, (PCRE2_SPTR)text.data, text.size, 0, options,
                                      matcher->match, matcher->limits);
        if (outcome != PCRE2_ERROR_JIT_STACKLIMIT || matcher->stack != NULL) {
            return outcome;
        }
        matcher->stack = pcre2_jit_stack_create(FIRST_STACK, mr_size_limit(task), NULL);
        if (matcher->stack == NULL) {
            return PCRE2_ERROR_NOMEMORY;
        }
        pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
    }
}

/* Either way, backtracking may take as much memory as a record. */
ptrdiff_t grep_regex_run(mr_task *task, grep_matcher *matcher, grep_regex regex, mr_bytes text,
                         uint32_t options)
{
    int outcome = 0;
    if (regex.native) {
        outcome = run_native(task, matcher, regex.code, text, options);
    } else {
        pcre2_set_heap_limit(matcher->limits, (uint32_t)(mr_size_limit(task) / 1024));
        outcome = pcre2_match(regex.code, (PCRE2_SPTR)text.data, text.size, 0,
                              options | PCRE2_NO_UTF_CHECK, matcher->match, matcher->limits);
    }
    return outcome < 0 ? outcome : (ptrdiff_t)pcre2_get_ovector_pointer(matcher->match)[0];
}

void grep_regex_refuse(mr_task *task, ptrdiff_t error, mr_bytes line)
{
    PCRE2_UCHAR message[MESSAGE_SIZE];
    pcre2_get_error_message((int)error, message, sizeof message);
    bool memory = error == PCRE2_ERROR_JIT_STACKLIMIT || error == PCRE2_ERROR_HEAPLIMIT;
    mr_refuse(task, "%s: cannot tell whether a line of %zu bytes matches: %s; %s", mr_path(task),
              line.size, (const char *)message,
              memory ? "simplify the pattern or raise --memory" : "simplify the pattern");
}
