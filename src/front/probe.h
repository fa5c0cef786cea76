/* Finding out, after a launch has died, which nodes remain. */
#ifndef FRONT_PROBE_H
#define FRONT_PROBE_H

#include "base/interrupt.h"
#include "front/launch_plan.h"

/* Has the launcher start a process on each node, and marks those where it cannot within `seconds`.
 */
bool probe_nodes(launch_plan *plan, probe_moment moment, double seconds, const interrupt *stop,
                 failure *why);

#endif
