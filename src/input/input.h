/* The input layer as the engine sees it. Rank 0 lists files and cuts them into splits; any rank
 * reads a split from its encoded form alone, so no worker holds the list. */
#ifndef INPUT_INPUT_H
#define INPUT_INPUT_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/counters.h"
#include "base/notes.h"
#include "base/string_list.h"
#include "input/table_input.h"

#include <millrace/arrays.h>
#include <millrace/reader.h>
#include <millrace/tables.h>
#include <millrace/task.h>

/* Says whether the job wrote a file or folder itself, or refuses one that it would replace. */
typedef struct own_file_test {
    bool (*test)(const void *context, const char *path, const struct stat *status, bool is_named,
                 failure *why);
    const void *context;
} own_file_test;

/* Which files to read. */
typedef struct input_selection {
    const string_list *arguments; /* files, folders, globs and results, as typed */
    const char *files_from;       /* or NULL */
    const own_file_test *own;     /* or NULL */
    bool node_local;              /* an argument may be missing here, and found on another node */
} input_selection;

/* What a job asks of its files. Each file_format takes from this what concerns it. */
typedef struct input_format {
    size_t record_size;   /* 0 for text */
    mr_bytes delimiter;   /* empty for lines */
    const char *encoding; /* or NULL */
    size_t size_limit;    /* the largest record: an eighth of --memory, at most 1 GiB */
    bool skip_bad_files;
    const string_list *include; /* patterns for files and archive members; or NULL */
    const string_list *exclude;
    bool one_file_per_split;     /* do not pack small files together */
    mr_path_fn *is_whole;        /* picks the files that must not be split, or NULL */
    bool takes_heads;            /* each split gives a text file's head before its records */
    bool announces_files;        /* a block without bytes marks the start of each file */
    mr_read_fn *read;            /* the job's own format, or NULL */
    mr_sharing sharing;          /* of `read` */
    const string_list *datasets; /* to read together from HDF5 and NetCDF files, or NULL */
    const bool *prefers_series;  /* or NULL; a job may decide it as late as in bind */
    bool raw_values;             /* of those, instead of decoded ones */
    bool allows_partial_rows;
    bool joins_datasets;
    bool takes_rows;              /* a result gives keys and values, not lines */
    bool only_rows;               /* and any other file is refused */
    table_input *tables;          /* NULL unless the job reads tables */
    mr_table_test_fn *table_test; /* NULL unless it reads other files too */
    void *job_state;
} input_format;

/* Refuses an unknown encoding, or options that do not go together. */
bool input_format_check(const input_format *format, failure *why);

/* Appends the bytes that a typed --delimiter stands for: \n, \r, \t, \0, \xHH and \\ are escapes,
 * and any other backslash is itself. */
void delimiter_unescape(const char *typed, buffer *out);

/* Files, in input order. */
typedef struct input_list input_list;

input_list *input_list_make(const input_selection *selection, const input_format *format,
                            note_sink notes, failure *why);
void input_list_free(input_list *files);

/* --local-input: each node encodes the list of its own disk, and rank 0 joins them. The same path
 * on several nodes is one file; where its size or sampled content differ, the join is refused, as
 * it is for an argument that no node has. */
bool input_list_encode(const input_list *files, buffer *out, failure *why);
input_list *input_list_join(const mr_bytes *node_lists, const char *const *node_names,
                            uint32_t nodes, failure *why);

/* On rank 0, once the list is whole. Refuses files whose datasets do not go together, and puts
 * those that are joined in order. */
bool input_list_compare(input_list *files, const input_format *format, failure *why);

/* Moves the encoded description of the joined datasets into an empty buffer. */
void input_list_take_joined(input_list *files, buffer *out);

uint64_t input_list_file_count(const input_list *files);
uint64_t input_list_stored_bytes(const input_list *files);

/* An estimate of the bytes that map will see, once unpacked. */
uint64_t input_list_expected_bytes(const input_list *files);

/* Calls `visit` for each file with a stamp that changes when the file does, and is the same on any
 * node: a checkpoint keeps these. Stops when `visit` returns false. */
typedef bool input_stamp_fn(void *context, const char *path, uint64_t stamp, failure *why);
bool input_list_stamps(const input_list *files, input_stamp_fn *visit, void *context, failure *why);

/* What the probes of a table's files have shown. */
table_evidence *input_list_evidence(input_list *files, size_t table);

/* Whether the types of some file have to be guessed. */
bool input_list_has_text_tables(const input_list *files);

/* Returns the expected bytes of a table. Encodes all of it as one split, unless it has too many
 * files, or one of the `nodes` lacks a file. */
uint64_t input_list_whole_table(const input_list *files, size_t table, uint32_t nodes, buffer *out);

/* Splits, in input order. A split is a byte range of one file, or one or more whole files. The
 * plan depends only on the files and the split size, and borrows `files`. */
typedef struct split_plan split_plan;

split_plan *split_plan_make(const input_list *files, const input_format *format,
                            uint64_t split_size, note_sink notes, failure *why);
void split_plan_free(split_plan *plan);

uint32_t split_plan_count(const split_plan *plan);

/* The expected bytes of one split. */
uint64_t split_plan_weight(const split_plan *plan, uint32_t split);

/* Whether the split goes on with the file of the split before it. */
bool split_plan_continues_file(const split_plan *plan, uint32_t split);

/* Splits that the same nodes hold share a site. With no joined list there are no sites. */
uint32_t split_plan_site_count(const split_plan *plan);
uint32_t split_plan_site(const split_plan *plan, uint32_t split);
bool split_plan_site_has_node(const split_plan *plan, uint32_t site, uint32_t node);

size_t split_plan_table(const split_plan *plan, uint32_t split);

/* Borrows the state of each split's table_range. */
void split_plan_set_parser_states(split_plan *plan, const uint8_t *states);

void split_plan_encode(const split_plan *plan, uint32_t split, buffer *out);

/* The path of a split's first file, which lies within `split`; "" if there is none. */
const char *split_first_share(mr_bytes split, uint64_t *start, uint64_t *size);

/* For messages: "a.txt, bytes 0-4096", or "a.txt and 12 more files". */
void split_describe(mr_bytes split, char *text, size_t text_size);

/* Describes the result that a row comes from. */
typedef struct row_origin {
    mr_type key;
    mr_type value;
    const char *job;
} row_origin;

/* Whole records of one file. The bytes last until the next block. */
typedef struct input_block {
    mr_bytes bytes;
    mr_shape shape;
    const char *path;
    bool starts_file;  /* the first block of this file in this split */
    uint64_t offset;   /* where it starts in the file, once unpacked: for messages */
    uint64_t position; /* grows through the split, and is the same in every attempt */
    /* Not NULL for a row of a result, whose key is `bytes`. In any block of a result, `offset` is
     * the number of the first row. */
    const row_origin *row;
    mr_bytes value;
    /* Not NULL for blocks of datasets, one of each. `offset` is then the row-major number of its
     * first element. */
    const mr_array *array;
    /* Not NULL for rows of a table. `offset` is then that of the first, in bytes or rows. */
    const mr_batch *batch;
    size_t table;
    uint64_t batch_bytes;      /* about how much of the input they are */
    uint64_t records_left_out; /* of the file, since the block before; they have numbers too */
    /* The bytes are the file's head, and `offset` is where this split's share of it starts. */
    bool is_head;
    bool is_announcement; /* only `path` counts: see announces_files */
} input_block;

/* The passes that make the types and the splits of text tables exact: see table_format.h. */
typedef enum prescan_kind {
    PRESCAN_NONE,
    PRESCAN_STATES,
    PRESCAN_TYPES,
    PRESCAN_FRAMES /* of compressed files of any kind: see list/seek_index.h */
} prescan_kind;

typedef struct table_prescan {
    prescan_kind kind;
    table_summary summary;
    table_evidence evidence;
} table_prescan;

typedef struct split_request {
    mr_bytes split;
    /* Hand over one record a block, still in its shape, so that `offset` is the record's own. */
    bool single_records;
    /* If not 0, read only about this many small blocks, spread over the split. Their positions
     * compare with those of a full reading. */
    uint32_t sample_blocks;
    /* Returns false to end the reading early, which is no failure of the reading. */
    bool (*take)(void *context, const input_block *block);
    void *context;
    note_sink notes;
    mr_task *task;            /* for the format's `read` */
    const char *spill_folder; /* for merging a result of many parts */

    /* For tables. */
    const atomic_bool *cancelled; /* for reading that hands nothing over; or NULL */
    counters *counts;             /* or NULL */
    uint64_t *rows_read;          /* these two are added to, unless they are NULL */
    uint64_t *rows_after_where;
    table_prescan *prescan; /* if not NULL, this is filled in, and nothing is handed over */
    bool takes_broadcast;   /* otherwise a broadcast table is only checked */
} split_request;

static inline bool split_request_check(const split_request *request, failure *why)
{
    return request->cancelled == NULL || !atomic_load(request->cancelled) ||
           fail(why, "the attempt is no longer needed");
}

/* Keeps buffers from one split to the next. It borrows `format`. */
typedef struct split_reader split_reader;

split_reader *split_reader_new(const input_format *format, failure *why);
bool split_reader_read(split_reader *reader, const split_request *request, failure *why);

/* Appends the split's table_summary, its encoded evidence, or its frame_span. */
bool split_reader_prescan(split_reader *reader, split_request request, prescan_kind kind,
                          buffer *out, failure *why);
void split_reader_free(split_reader *reader);

#endif
