/* Clearing up after a launch that ended without an outcome. */
#ifndef FRONT_DEAD_LAUNCH_H
#define FRONT_DEAD_LAUNCH_H

#include "front/launch.h"
#include "result/output.h"

/* Changes when a result takes the output's name. */
uint64_t dead_launch_output_stamp(const output_spec *output);

/* Removes its staging directory, and frees its checkpoint, if any, for the next launch. Returns
 * whether it had committed the result, given the output's stamp from before it. */
bool dead_launch_clear(const launch_report *report, const output_spec *output, uint64_t stamp,
                       const char *checkpoint_folder);

#endif
