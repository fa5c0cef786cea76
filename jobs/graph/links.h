/* The stage that follows a crawl's links. A link is an edge once it has been followed, through any
 * redirects, to a page that was fetched. The stage also checks the sizes of matrices. */
#ifndef JOBS_GRAPH_LINKS_H
#define JOBS_GRAPH_LINKS_H

#include <millrace/task.h>

/* These two are for the first stage's map. A matrix's `entries` must add up to 0. */
void links_map_page(mr_task *task, mr_bytes url, mr_bytes value);
void links_count_entries(mr_task *task, int64_t entries);

void links_add_stage(mr_job *job);

/* The map of the next stage, which adds the pages and their edges to its chunk. */
void links_map_edge(mr_task *task, mr_bytes key, mr_bytes value);

#endif
