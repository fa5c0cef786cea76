/* The stages that number a graph's names.
 *
 * Their rows are the names of each block, its size (a uint32_t) as its PART_BLOCK, and for each
 * chunk the graph's numbers (uint32_t) by the chunk's own. A crawl's edges follow those. */
#ifndef JOBS_GRAPH_NUMBERING_H
#define JOBS_GRAPH_NUMBERING_H

#include <millrace/job.h>

void numbering_add_stages(mr_job *job);

#endif
