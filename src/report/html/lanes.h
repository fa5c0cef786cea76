/* Drawing ranks as lanes along the time of a run. */
#ifndef REPORT_HTML_LANES_H
#define REPORT_HTML_LANES_H

#include "report/summary.h"

enum {
    LANES_LEFT = 70,
    LANES_WIDTH = 960,
    NO_LANE = -1
};

typedef struct lanes {
    const run_summary *summary;
    const int *lane_of; /* for each rank; neighbours may share one */
    int count;
    int top;
    int pitch;
} lanes;

int lanes_x(const run_summary *summary, double seconds);

/* Draws every attempt if they are few enough, and returns true; or shades each lane by how busy its
 * ranks were. Failures, backups and losses are marked either way. */
bool lanes_draw(buffer *out, const lanes *view);

/* Such as "map task 12". */
void lanes_name_attempt(buffer *out, const attempt_entry *entry);

#endif
