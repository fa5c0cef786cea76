/* Reading a graph from lines of "FROM TO", or from a crawl. A crawl's link is an edge once it has
 * been followed, through any redirects, to a page that was fetched. */
#ifndef JOBS_GRAPH_INPUT_H
#define JOBS_GRAPH_INPUT_H

#include <millrace/types.h>

/* Makes the job read edge lists and crawls. The next stage passes its rows to graph_read_row. */
void graph_set_input(mr_job *job);

/* False for a row that is no part of the graph. `to` is empty for a row that only names a node. */
bool graph_read_row(mr_bytes key, mr_bytes value, mr_bytes *from, mr_bytes *to);

#endif
