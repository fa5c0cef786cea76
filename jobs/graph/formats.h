/* Recognising the graph formats that are not read, so that they can be refused by name. */
#ifndef JOBS_GRAPH_FORMATS_H
#define JOBS_GRAPH_FORMATS_H

#include <millrace/types.h>

/* The format that a file's name or first lines show, or NULL. */
const char *graph_other_format(const char *path, const mr_bytes *lines, size_t count);

#endif
