#include "grep/program.h"

#include <stdlib.h>

#include <millrace/millrace.h>

enum {
    FIRST_STACK = 32 * 1024,
    MESSAGE_SIZE = 256
};

struct grep_runner {
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack; /* made when first needed */
};

bool grep_program_compile(mr_job *job, mr_bytes text, uint32_t options, grep_program *program)
{
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (context == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code_free(program->code);
    program->code =
        pcre2_compile((PCRE2_SPTR)text.data, text.size, options, &error, &offset, context);
    pcre2_compile_context_free(context);
    if (program->code == NULL) {
        PCRE2_UCHAR message[MESSAGE_SIZE];
        pcre2_get_error_message(error, message, sizeof message);
        bool not_utf8 = error >= PCRE2_ERROR_UTF8_ERR21 && error <= PCRE2_ERROR_UTF8_ERR1;
        mr_job_refuse(job, "bad pattern: %s, at offset %zu of '%.*s'%s", (const char *)message,
                      offset, (int)text.size, text.data,
                      not_utf8 ? "; --bytes searches for any bytes" : "");
        return false;
    }
    size_t native_size = 0;
    program->native = pcre2_jit_compile(program->code, PCRE2_JIT_COMPLETE) == 0 &&
                      pcre2_pattern_info(program->code, PCRE2_INFO_JITSIZE, &native_size) == 0 &&
                      native_size > 0;
    return true;
}

grep_runner *grep_runner_new(void)
{
    grep_runner *runner = calloc(1, sizeof *runner);
    if (runner == NULL) {
        return NULL;
    }
    runner->match = pcre2_match_data_create(1, NULL);
    runner->limits = pcre2_match_context_create(NULL);
    if (runner->match == NULL || runner->limits == NULL) {
        grep_runner_free(runner);
        return NULL;
    }
    return runner;
}

void grep_runner_free(grep_runner *runner)
{
    if (runner != NULL) {
        pcre2_match_data_free(runner->match);
        pcre2_match_context_free(runner->limits);
        pcre2_jit_stack_free(runner->stack);
        free(runner);
    }
}

static int run_native(mr_task *task, grep_runner *runner, const pcre2_code *code, mr_bytes text,
                      uint32_t options)
{
    for (;;) {
        int outcome = pcre2_jit_match(code, (PCRE2_SPTR)text.data, text.size, 0, options,
                                      runner->match, runner->limits);
        if (outcome != PCRE2_ERROR_JIT_STACKLIMIT || runner->stack != NULL) {
            return outcome;
        }
        runner->stack = pcre2_jit_stack_create(FIRST_STACK, mr_size_limit(task), NULL);
        if (runner->stack == NULL) {
            return PCRE2_ERROR_NOMEMORY;
        }
        pcre2_jit_stack_assign(runner->limits, NULL, runner->stack);
    }
}

/* Either way, backtracking may take as much memory as a record. */
ptrdiff_t grep_program_run(mr_task *task, grep_runner *runner, grep_program program, mr_bytes text,
                           uint32_t options)
{
    int outcome = 0;
    if (program.native) {
        outcome = run_native(task, runner, program.code, text, options);
    } else {
        pcre2_set_heap_limit(runner->limits, (uint32_t)(mr_size_limit(task) / 1024));
        outcome = pcre2_match(program.code, (PCRE2_SPTR)text.data, text.size, 0,
                              options | PCRE2_NO_UTF_CHECK, runner->match, runner->limits);
    }
    return outcome < 0 ? outcome : (ptrdiff_t)pcre2_get_ovector_pointer(runner->match)[0];
}

void grep_program_refuse(mr_task *task, ptrdiff_t error, mr_bytes line)
{
    PCRE2_UCHAR message[MESSAGE_SIZE];
    pcre2_get_error_message((int)error, message, sizeof message);
    bool memory = error == PCRE2_ERROR_JIT_STACKLIMIT || error == PCRE2_ERROR_HEAPLIMIT;
    mr_refuse(task, "%s: cannot tell whether a line of %zu bytes matches: %s; %s", mr_path(task),
              line.size, (const char *)message,
              memory ? "simplify the pattern or raise --memory" : "simplify the pattern");
}
