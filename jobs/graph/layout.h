/* How a text file holds a graph, as its head shows: an edge list or a Matrix Market matrix. */
#ifndef JOBS_GRAPH_LAYOUT_H
#define JOBS_GRAPH_LAYOUT_H

#include <millrace/task.h>

#include "graph/fields.h"

#define GRAPH_MATRIX_BANNER "*( )+(%)MatrixMarket*"

typedef enum graph_role {
    GRAPH_FROM,
    GRAPH_TO,
    GRAPH_WEIGHT,
    GRAPH_ROLES
} graph_role;

typedef struct graph_options {
    const char *columns[GRAPH_ROLES]; /* each a name, a number from 1, or NULL */
    bool undirected;
    bool no_header;
    bool integer_nodes;
    bool uses_weights; /* whether the job does */
} graph_options;

typedef struct graph_layout {
    char separator;           /* ' ' stands for any white space */
    int columns[GRAPH_ROLES]; /* from 0; -1 for no weight */
    size_t width;             /* the columns that a line needs */
    size_t preamble;          /* lines before the first edge, comments and empty ones aside */
    bool undirected;
    bool has_spaced_names;
    bool has_further_columns;
    bool expects_pairs; /* some lines have two fields, and no option names the columns */
    bool is_matrix;
    uint64_t nodes; /* these two as a matrix declares them */
    uint64_t entries;
    char header[256]; /* files that were joined repeat it */
    size_t header_size;
} graph_layout;

/* Whether a text file is for the table formats: JSON Lines, or CSV or TSV with quotes or with a
 * header in its first line. */
bool graph_is_table(const graph_options *options, const char *path, mr_bytes head);

/* Whether columns have the usual names of an edge's ends. */
bool graph_names_sources(mr_bytes name);
bool graph_names_targets(mr_bytes name);
bool graph_names_pair(mr_bytes first, mr_bytes second);

/* Refuses the task if the head is of another format, or lacks a column that the options name. */
graph_layout graph_layout_of(mr_task *task, const graph_options *options, mr_bytes head);

/* For one line on its own, which is no header. */
graph_layout graph_layout_of_row(mr_task *task, const graph_options *options, mr_bytes line);

#endif
