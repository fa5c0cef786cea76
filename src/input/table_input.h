/* The tables that a job reads: what it asks of them and, once they are bound, their columns. */
#ifndef INPUT_TABLE_INPUT_H
#define INPUT_TABLE_INPUT_H

#include "input/parser/table_format.h"
#include "input/table/row_filter.h"

typedef struct input_table {
    /* What the job asks for. */
    bool reads_all; /* or else the columns in `names` */
    string_list names;

    /* The rest belongs to the latest binding. */
    table_evidence evidence;
    uint64_t bytes;
    buffer whole; /* all of it as one split; empty unless every rank can read that */
    bool is_broadcast;
    bool is_bound;
    table_options options; /* with --types in this table's spelling */
    mr_schema read;        /* the distinct columns that are read from files */
    size_t *read_index;    /* for each column of the evidence, 1 + its place in `read`, or 0 */
    buffer named;       /* of size_t: the columns of the evidence that the job asked for by name */
    mr_schema given;    /* what map gets */
    size_t *sources;    /* the place in `read` of each of those */
    row_filter *filter; /* on the columns of `read`; or NULL */
} input_table;

/* The refusal by which a task has the job bound again, with no table to broadcast. */
#define BROADCAST_CANCELLED "a broadcast table does not fit in memory"

/* Starts zeroed. */
typedef struct table_input {
    table_options options;
    input_table *tables;
    size_t count;
    bool is_one_per_input;
    row_condition *conditions; /* --where */
    size_t condition_count;

    bool is_guess;         /* types come from samples, and splits guess where rows start */
    bool refusal_is_final; /* a scan could not cure what the binding refused */
    bool finds_lines;      /* this rank's messages are shown */
    string_list origins;   /* kept for mr_job_column_origin */
} table_input;

/* Makes sure that there are at least `count` tables. */
bool table_input_reserve(table_input *input, size_t count, failure *why);
void table_input_free(table_input *input);

/* A binding is whether types are guessed, and then each table as this encodes it. */
void table_binding_encode(const table_evidence *evidence, uint64_t bytes, mr_bytes whole,
                          buffer *out);

/* Chooses the columns and types of every table, or refuses what the job asks for. */
bool table_input_bind(table_input *input, mr_bytes binding, failure *why);

/* While binding: the place in `read` of a column, which is added if need be; or NAME_ABSENT. */
size_t table_read_column(table_input *input, input_table *table, const char *name, failure *why);

/* Replaces the conditions. It borrows their texts. */
bool table_input_set_conditions(table_input *input, const string_list *texts, failure *why);

/* While binding: keeps only the table's rows in which this column meets the condition. */
bool table_apply_condition(table_input *input, input_table *table, row_condition *test,
                           const char *column, failure *why);

/* Lists the columns that there are. */
bool table_refuse_unknown(table_input *input, const input_table *table, const char *name,
                          failure *why);

/* Warns of named columns that hold numbers, but are text and so compare as text. */
void table_note_text_columns(const input_table *table, note_sink notes);

/* Refuses to order a column of `read` that holds amounts or dates as text. */
bool table_check_order(const table_input *input, const input_table *table, size_t column,
                       failure *why);

/* Why a column of `read` has its type. The caller frees it. */
char *table_column_origin(const table_input *input, const input_table *table, size_t column,
                          failure *why);

#endif
