/* Compiling and running patterns with PCRE2, through its JIT where the machine allows. */
#ifndef JOBS_GREP_REGEX_H
#define JOBS_GREP_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <millrace/types.h>

/* Starts zeroed. Its owner frees `code`. */
typedef struct grep_regex {
    pcre2_code *code;
    bool native; /* the JIT compiled it */
} grep_regex;

/* Replaces what `regex` held. A bad pattern refuses the job. */
bool grep_regex_compile(mr_job *job, mr_bytes text, uint32_t options, grep_regex *regex);

/* The memory that regexes run in. NULL without memory. */
typedef struct grep_matcher grep_matcher;

grep_matcher *grep_matcher_new(void);
void grep_matcher_free(grep_matcher *matcher);

/* Returns where the first match starts, PCRE2_ERROR_NOMATCH or another error of PCRE2's. For a
 * regex of PCRE2_UTF, `text` must be well-formed. */
ptrdiff_t grep_regex_run(mr_task *task, grep_matcher *matcher, grep_regex regex, mr_bytes text,
                         uint32_t options);

/* Ends the job for the error that running a regex on `line` gave. */
void grep_regex_refuse(mr_task *task, ptrdiff_t error, mr_bytes line);

#endif
