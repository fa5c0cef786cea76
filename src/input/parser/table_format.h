/* What each format of table implements, and how to drive it.
 *
 * 1. Rank 0 probes each file, and merges the evidence in input order. Evidence gives types.
 * 2. Each range is read with `guess` set to that evidence, and with `state` TABLE_STATE_UNKNOWN.
 *    If no read refuses, the types and the splits were exact.
 * 3. After any refusal, all that was read is void. Summarize each range and chain the summaries to
 *    get each range's `state`, scan each range, merge the evidence in input order, and read again
 *    with no `guess`. A refusal is now the input's fault, and its message is for the user.
 *
 * A wanted column that no probe has seen calls for step 3 if the format `finds_columns_late`.
 *
 * A format that declares its types needs only `recognise`, `probe` and `read`, and opens the path
 * of its source itself. It is asked only for columns that the file has, in the file's own types;
 * but a column that it adds without declaring a type is asked for in the table's. */
#ifndef INPUT_PARSER_TABLE_FORMAT_H
#define INPUT_PARSER_TABLE_FORMAT_H

#include <millrace/batch.h>

#include "base/notes.h"
#include "base/string_list.h"
#include "input/parser/table_evidence.h"
#include "input/parser/table_window.h"

typedef enum total_row_rule {
    TOTAL_ROW_REFUSE,
    TOTAL_ROW_KEEP,
    TOTAL_ROW_SKIP
} total_row_rule;

typedef struct table_options {
    char separator;  /* --sep, or 0 to detect it */
    char decimal;    /* --decimal: '.' or ',', or 0 to detect it */
    bool as_records; /* CSV is only cut into records, which go to the sink's `take_record` */
    bool no_header;
    bool no_quotes;           /* --no-quotes: a quote is an ordinary character */
    bool keep_empty_rows;     /* --keep-empty-rows: a row of only separators is a row of nulls */
    total_row_rule total_row; /* --total-row */
    bool is_own_output;       /* Millrace wrote the file */
    uint64_t memory;          /* --memory, or 0 for no limit on columns */
    bool writes_hdf5;
    mr_schema types;         /* --types; see table_types_parse */
    const char *text_column; /* --column, which is read as text; or NULL */
    size_t record_limit;     /* in bytes; at most 1 GiB counts */
    uint64_t most_bad_rows;  /* --skip-bad-records */
    string_list datasets;    /* --dataset; borrowed */
    bool raw_values;         /* --raw */
} table_options;

/* Starts zeroed, but for `only_layout`. */
typedef struct table_probe {
    bool only_layout;        /* a text format need not look for types */
    table_evidence evidence; /* every column that was seen, in the file's order */
    buffer layout;           /* opaque; each request for this file carries it */
    uint64_t title_lines;    /* lines of text above the header, which are left out */

    /* Where types are declared. */
    uint64_t extent;      /* what ranges count, such as rows or row groups */
    uint64_t bytes;       /* about, once unpacked */
    uint64_t fingerprint; /* of a folder: it changes when the contents do */
    uint64_t newest;      /* when the other files that it refers to last changed, in nanoseconds */
    buffer units;         /* of datasets, which the files of a table must agree on */
} table_probe;

enum {
    TABLE_STATE_UNKNOWN = 0, /* also right for a file's first range */
    TABLE_STATES = 8,
    TABLE_LONGEST_VECTOR = 65536
};

/* The records that start from `start` up to `end`. A source that cannot seek is one range, from 0
 * to UINT64_MAX. */
typedef struct table_range {
    uint64_t start;
    uint64_t end;
    uint8_t state; /* the parser's at `start` */
} table_range;

/* The next range's state is after[this range's state]. */
typedef struct table_summary {
    uint8_t after[TABLE_STATES];
} table_summary;

typedef struct table_request {
    const table_options *options;
    const table_source *source;
    mr_bytes layout;
    table_range range;
    /* The wanted columns, of distinct names, all nullable; maybe none. A scan uses only names. */
    const mr_schema *schema;
    bool all_columns; /* a scan ignores `schema`, and a read refuses a column that it lacks */
    /* What the schema's types were guessed from; NULL if they and the range's state are exact. */
    const table_evidence *guess;
    const table_evidence *known; /* the columns of the whole table, or NULL */
    note_sink notes;
    bool is_sample; /* a short range, whose end need not be checked */
    const char *scratch_folder;
} table_request;

/* Valid during the call that gets it. */
typedef struct table_rows {
    const mr_batch *batch;
    uint64_t offset;        /* row i starts at byte offset + starts[i] */
    const uint32_t *starts; /* NULL where types are declared; `offset` then counts rows */
    table_window *window;   /* table_window_line(window, that byte) is its line */
} table_rows;

typedef struct table_sink {
    /* False with no failure set ends the read early. */
    bool (*take)(void *context, const table_rows *rows, failure *why);
    void *context;
    uint64_t rows_left_out; /* a read adds the rows of only separators, headers and totals */
    /* The record lacks its line end. False ends the read. */
    bool (*take_record)(void *context, mr_bytes record, uint64_t offset, bool is_header);
} table_sink;

typedef struct table_format {
    const char *name;
    bool finds_columns_late;
    /* `head` is NULL for a folder. */
    bool (*recognise)(const table_options *options, const char *path, const mr_bytes *head);
    bool (*probe)(const table_options *options, const table_source *source, table_probe *probe,
                  failure *why);
    /* NULL where ranges need no state. It uses only the source, layout and bounds. */
    bool (*summarize)(const table_request *request, table_summary *summary, failure *why);
    /* Adds to `evidence` the wanted columns that the range has. */
    bool (*scan)(const table_request *request, table_evidence *evidence, failure *why);
    bool (*read)(const table_request *request, table_sink *sink, failure *why);
} table_format;

extern const table_format CSV_FORMAT; /* also TSV */
extern const table_format JSONL_FORMAT;
extern const table_format PARQUET_FORMAT;

static inline void table_probe_free(table_probe *probe)
{
    table_evidence_free(&probe->evidence);
    buffer_free(&probe->layout);
    buffer_free(&probe->units);
}

/* Parses "a=text,b=double[3]". The caller frees the fields, which hold their names, with free. */
bool table_types_parse(const char *list, mr_schema *types, failure *why);

/* Whether --memory holds this many columns, of which `stored` are also datasets or the like. */
bool table_check_width(const table_options *options, size_t columns, size_t stored, failure *why);

/* The column as --types declares it, or NULL. */
const mr_field *table_declared_field(const table_options *options, const char *name);

/* Which of a file's columns is the table's column of that name, in any letter case; or NAME_ABSENT.
 */
size_t table_find_column(const table_request *request, const name_index *in_file, const char *name);

/* The column as it is declared, or else as the evidence has it. Borrows the name. */
mr_field table_column_field(const table_options *options, const column_evidence *column);

#endif
