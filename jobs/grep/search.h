/* Finding the lines that match a pattern. Where PCRE2 cannot tell, the job is refused. */
#ifndef JOBS_GREP_SEARCH_H
#define JOBS_GREP_SEARCH_H

#include "grep/pattern.h"

typedef struct grep_search grep_search;

/* A bad pattern refuses the job, and gives NULL. */
grep_search *grep_search_new(mr_job *job, const grep_pattern *pattern);
void grep_search_free(grep_search *search);

/* Refuses the job unless the pattern is sound alone, and can be one alternative of several. */
void grep_search_check_alternative(mr_job *job, const grep_pattern *pattern);

bool grep_search_record(mr_task *task, grep_search *search, mr_bytes record);

/* Calls `visit` with each matching line in turn, without the LF that each of `lines` ends in. */
typedef void grep_visit_fn(void *context, mr_bytes line);
void grep_search_lines(mr_task *task, grep_search *search, mr_bytes lines, grep_visit_fn *visit,
                       void *context);

#endif
