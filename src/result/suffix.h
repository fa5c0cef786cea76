/* What the end of an output's name asks for, in any letter case. */
#ifndef RESULT_SUFFIX_H
#define RESULT_SUFFIX_H

typedef enum suffix_kind {
    SUFFIX_UNKNOWN, /* a folder of parts */
    SUFFIX_HDF5,
    SUFFIX_TEXT,
    SUFFIX_TSV,   /* text in which each row must be one line */
    SUFFIX_LINES, /* a text format that only lines which pass through a job can have */
    SUFFIX_JSONL,
    SUFFIX_COMPRESSED, /* these two are well known, but cannot be written */
    SUFFIX_UNSUPPORTED
} suffix_kind;

/* `path` may be NULL. */
suffix_kind suffix_kind_of(const char *path);

#endif
