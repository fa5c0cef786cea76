/* What limited a run and which option would help, in words. */
#ifndef REPORT_ADVICE_H
#define REPORT_ADVICE_H

#include "job/settings.h"
#include "report/summary.h"

enum {
    MOST_FINDINGS = 10,
    FINDING_TEXT_SIZE = 400
};

/* None of it is the user's text. In `remedy`, options stand between backquotes. */
typedef struct finding {
    const char *headline;
    char evidence[FINDING_TEXT_SIZE];
    char remedy[FINDING_TEXT_SIZE];
} finding;

/* The first is the limit, and the rest are also worth knowing. */
typedef struct advice {
    finding items[MOST_FINDINGS];
    size_t count;
} advice;

/* `cores` is how many the master's node has, or 0 if unknown. The times of a run that `failed` say
 * little, so only its failures are reported. */
void advice_give(advice *given, const run_summary *summary, const settings *config, uint32_t cores,
                 bool failed);

#endif
