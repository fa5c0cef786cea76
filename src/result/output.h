/* What the user asked to have written. */
#ifndef RESULT_OUTPUT_H
#define RESULT_OUTPUT_H

#include "base/options.h"
#include "record/schema.h"
#include "result/output_format.h"

typedef enum output_kind {
    OUTPUT_PRINTED, /* no -o: rows go to standard output */
    OUTPUT_FILE,
    OUTPUT_FOLDER
} output_kind;

typedef enum output_layout {
    LAYOUT_STRINGS,
    LAYOUT_PACKED
} output_layout;

typedef struct output_spec {
    output_kind kind;
    const char *path; /* borrowed from the options; NULL when printed */
    output_format format;
    output_layout layout;
    bool compress;
    bool overwrite;
    compression codec;
    bool spreadsheet;
    bool is_hadoop; /* --format hadoop: text, in a folder that looks like one of Hadoop's */
} output_spec;

/* As options and manifests spell them. The list ends with NULL. */
extern const char *const layout_names[];

/* Declares -o/--output, --format, --spreadsheet, --layout, --compress and --overwrite. */
bool output_declare_options(options *all, failure *why);
bool output_from_options(const options *all, output_spec *output, failure *why);

/* For a tool that declares only --format and --spreadsheet, and prints. */
bool output_printed_from_options(const options *all, output_spec *output, failure *why);

/* Refuses an output whose name promises a format that such rows cannot have. */
bool output_check_schema(const output_spec *output, const result_schema *schema, failure *why);

/* Refuses a folder for an array result, and NetCDF for any other. */
bool output_check_arrays(const output_spec *output, bool has_arrays, failure *why);

#endif
