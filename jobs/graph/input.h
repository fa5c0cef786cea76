/* Reading a graph from an edge list, a Matrix Market file or a crawl. A crawl's link is an edge
 * once it has been followed, through any redirects, to a page that was fetched. */
#ifndef JOBS_GRAPH_INPUT_H
#define JOBS_GRAPH_INPUT_H

#include "graph/layout.h"

/* Makes the job read graphs. The next stage passes its rows to graph_read_row. */
void graph_set_input(mr_job *job);

/* From setup. */
graph_options graph_read_options(const mr_job *job, bool uses_weights);

/* False for a row that is no part of the graph. `to` is empty for a row that only names a node. */
bool graph_read_row(mr_bytes key, mr_bytes value, mr_bytes *from, mr_bytes *to);

/* The edge's weight, a double; or no value. */
mr_bytes graph_weight_in(mr_bytes value);

#endif
