/* The fields of a line of a graph file. A separator of ' ' stands for any white space. */
#ifndef JOBS_GRAPH_FIELDS_H
#define JOBS_GRAPH_FIELDS_H

#include <millrace/types.h>

enum {
    GRAPH_MOST_COLUMNS = 64,
    GRAPH_SHOWN = 60 /* bytes of a line, in a message */
};

/* The arguments of "%.*s". */
#define GRAPH_SHOW(bytes)                                                                          \
    (int)((bytes).size < GRAPH_SHOWN ? (bytes).size : GRAPH_SHOWN), (bytes).data

mr_bytes graph_trim(mr_bytes text);

/* False for a comment, or a line with nothing but separators. */
bool graph_is_data(mr_bytes line);

/* Gives the first fields, trimmed, and returns how many: at most `most`. */
size_t graph_split(mr_bytes line, char separator, mr_bytes *fields, size_t most);

bool graph_parse_count(mr_bytes text, uint64_t *count);
bool graph_parse_integer(mr_bytes text, int64_t *integer);
bool graph_parse_number(mr_bytes text, double *number);

bool graph_is_number(mr_bytes text);

/* Empty if the line has no such column. */
mr_bytes graph_field(mr_bytes line, char separator, int column);

/* Matches the start of the text, up to 255 bytes, against an extended glob in any letter case. */
bool graph_matches(const char *pattern, mr_bytes text);

#endif
