/* Classes such as \w, in text that is not ASCII. */
#ifndef JOBS_GREP_UNICODE_H
#define JOBS_GREP_UNICODE_H

#include <millrace/types.h>

/* How many bytes at the start of `text` are ASCII. */
size_t grep_ascii_prefix(mr_bytes text);

/* Whether PCRE2_UCP may change what the pattern means. */
bool grep_has_classes(const char *pattern);

/* Mends what PCRE2_UCP leaves out: combining marks belong to words, and -i applies to [:upper:]
 * and [:lower:]. Returns a pattern to free, or NULL without memory. */
char *grep_unicode_pattern(const char *pattern, bool ignore_case);

#endif
