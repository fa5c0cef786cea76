/* Compiling and running patterns with PCRE2, through its JIT where the machine allows. */
#ifndef JOBS_GREP_PROGRAM_H
#define JOBS_GREP_PROGRAM_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <millrace/types.h>

/* Starts zeroed. Its owner frees `code`. */
typedef struct grep_program {
    pcre2_code *code;
    bool native; /* the JIT compiled it */
} grep_program;

/* Replaces what `program` held. A bad pattern refuses the job. */
bool grep_program_compile(mr_job *job, mr_bytes text, uint32_t options, grep_program *program);

/* The memory that programs run in. NULL without memory. */
typedef struct grep_runner grep_runner;

grep_runner *grep_runner_new(void);
void grep_runner_free(grep_runner *runner);

/* Returns where the first match starts, PCRE2_ERROR_NOMATCH or another error of PCRE2's. For a
 * program of PCRE2_UTF, `text` must be well-formed. */
ptrdiff_t grep_program_run(mr_task *task, grep_runner *runner, grep_program program, mr_bytes text,
                           uint32_t options);

/* Ends the job for the error that running a program on `line` gave. */
void grep_program_refuse(mr_task *task, ptrdiff_t error, mr_bytes line);

#endif
