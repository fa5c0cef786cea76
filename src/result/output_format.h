/* The formats in which results are written, and their names. */
#ifndef RESULT_OUTPUT_FORMAT_H
#define RESULT_OUTPUT_FORMAT_H

#include "input/codec/compressor.h"

typedef enum output_format {
    FORMAT_HDF5,
    FORMAT_TEXT,
    FORMAT_JSONL,
    FORMAT_CSV,
    FORMAT_TSV,
    FORMAT_PARQUET,
    FORMAT_COUNT
} output_format;

struct writer_settings;

typedef struct format_info {
    const char *name;     /* as --format and manifests spell it */
    const char *suffixes; /* of a file's name, with spaces between; parts have the first */
    bool is_text;         /* it can be printed and compressed, and its pieces can be joined */
    /* NULL for HDF5, which is also how other formats' rows reach rank 0. */
    struct format_writer *(*new_writer)(const struct writer_settings *settings, failure *why);
} format_info;

extern const format_info OUTPUT_FORMATS[FORMAT_COUNT];

/* A format, and for text its compression. */
typedef struct file_type {
    output_format format;
    compression codec;
} file_type;

typedef struct file_type_name {
    char text[24];
} file_type_name;

/* Such as "text.gz" for --format, and "txt.gz" for the end of a file's name. */
file_type_name file_type_show(file_type type);
file_type_name file_type_suffix(file_type type);

/* Takes a format's name or suffix, in any letter case. */
bool file_type_parse(const char *name, file_type *type);

typedef enum suffix_kind {
    SUFFIX_UNKNOWN, /* a folder of parts */
    SUFFIX_WRITABLE,
    SUFFIX_UNWRITABLE /* a well-known format, so no name for a folder */
} suffix_kind;

/* What the end of an output's name asks for. */
suffix_kind file_type_of_path(const char *path, file_type *type);

/* Whether the name promises a format that only lines which pass through a job can have. */
bool path_names_lines(const char *path);

/* Whether it promises NetCDF, which is the HDF5 of an array result. */
bool path_names_arrays(const char *path);

#endif
