/* JSON objects, by the parser that reads JSON Lines. Nothing here is collective. */
#ifndef MILLRACE_JSON_H
#define MILLRACE_JSON_H

#include <stdio.h>

#include <millrace/types.h>

/* One value of an object or a row. */
typedef struct mr_member {
    const char *name; /* a.b for a member of a nested object */
    const char *text; /* a string decoded; any other value as it is written */
    size_t size;      /* of the text, which may hold NUL, and has one after it */
    mr_type type;     /* MR_NONE for null, MR_BOOL, MR_INT64, MR_DOUBLE, or else MR_TEXT */
} mr_member;

typedef struct mr_json mr_json;

/* NULL once the task has failed, which the other calls accept. Free it before the task ends. */
MR_API mr_json *mr_json_new(mr_task *task);
MR_API void mr_json_free(mr_json *parser);

/* False unless the text is one object. The members last until the next call. NaN and Infinity are
 * numbers, as Python writes them. */
MR_API bool mr_json_parse(mr_json *parser, mr_bytes text, const mr_member **members, size_t *count);

/* Writes a string with its quotes. A byte that is not UTF-8 becomes U+FFFD. */
MR_API void mr_json_write_string(FILE *out, mr_bytes text);

#endif
