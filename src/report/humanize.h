/* Figures as people read them. */
#ifndef REPORT_WORDING_H
#define REPORT_WORDING_H

#include "report/event_log.h"

typedef struct phrase {
    char text[STAGE_NAME_SIZE + 32];
} phrase;

/* Such as "1,234,567". */
phrase humanize_number(uint64_t number);

/* Such as "1 rank" or "1,024 ranks". */
phrase humanize_count(uint64_t count, const char *noun);

/* Such as "35 ms", "4.2 s", "3 min 20 s" or "2 h 5 min". */
phrase humanize_duration(double seconds);

/* Such as "rank, round 3"; empty for a stage with no name. It holds the user's text. */
phrase humanize_stage(const stage_entry *stage);

/* `part` of `whole`, from 0 to 1; 0 if there is no whole. */
double share_of(double part, double whole);

#endif
