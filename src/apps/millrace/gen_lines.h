/* The lines that `millrace gen` writes. The same request gives the same bytes on every machine. */
#ifndef APPS_MILLRACE_GEN_LINES_H
#define APPS_MILLRACE_GEN_LINES_H

#include "base/failure.h"

enum {
    GEN_LINE_ROOM = 256
};

typedef enum gen_kind {
    GEN_TEXT,
    GEN_DISTINCT,
    GEN_RECORDS,
    GEN_GRAPH
} gen_kind;

typedef struct gen_request {
    gen_kind kind;
    uint64_t size; /* of the whole file, from which the number of words or nodes follows */
    uint64_t seed;
    bool skew;
} gen_request;

typedef struct gen_lines gen_lines;

/* The caller frees it. */
gen_lines *gen_lines_new(const gen_request *request, failure *why);

/* Writes the next line and returns its size. It may use all of GEN_LINE_ROOM bytes at `out`. */
size_t gen_lines_next(gen_lines *lines, char *out);

#endif
