/* Mapping one split into a sealed segment in a child process, and finding its bad records. */
#ifndef TASK_ISOLATED_MAP_H
#define TASK_ISOLATED_MAP_H

#include "task/mapper.h"

/* Appends the segment's task metadata. With --skip-bad-records it leaves out the records on which
 * map fails or crashes, and lists them there. */
bool isolated_map(mapper *mapping, const pass *shared, map_output *output,
                  const map_request *request, buffer *metadata_out, failure *why);

#endif
