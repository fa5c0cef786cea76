/* The rows of finished points, as JSON Lines in the farm's folder. Each process appends to a file
 * of its own, whose name begins with the version: a hash of the command and its scripts. */
#ifndef JOBS_SWEEP_JOURNAL_H
#define JOBS_SWEEP_JOURNAL_H

#include <limits.h>

#include <millrace/millrace.h>

enum {
    VERSION_SIZE = 17 /* hexadecimal, with its NUL */
};

/* Starts zeroed. */
typedef struct journal_writer {
    char path[PATH_MAX];
    double synced_at;
} journal_writer;

/* `line` has its line end. A row that `stops` the sweep is only there to be looked at: the next run
 * removes it. */
void journal_append(mr_task *task, journal_writer *journal, const char *version, mr_bytes line,
                    bool stops);

typedef void journal_visitor(void *context, mr_bytes line, bool is_current);

/* Gives each whole line. With `tidies`, no rank is writing, and what a killed one left is cut off.
 */
void journal_read(mr_task *task, const char *version, bool tidies, journal_visitor *visit,
                  void *context);

#endif
