/* The options of a crawl, parsed. Strings are borrowed from the options. */
#ifndef APPS_CRAWL_SETTINGS_H
#define APPS_CRAWL_SETTINGS_H

#include "result/output.h"

typedef enum crawl_mode {
    CRAWL_SERIAL,
    CRAWL_THREADS,
    CRAWL_RANKS
} crawl_mode;

typedef struct crawl_settings {
    const options *given; /* the operands are the seeds */
    crawl_mode mode;
    output_spec output;
    const string_list *allowed; /* patterns of further origins */

    const char *user_agent;
    const char *ca_file; /* or NULL */
    double delay;
    double max_wait;
    uint32_t connections; /* to one site, from all processes together */
    uint32_t transfers;   /* of one process, to all sites together */

    int64_t max_depth;  /* or -1 */
    uint64_t max_pages; /* or 0 */
    double max_time;    /* or 0 */
    size_t max_body;
    double timeout;

    size_t memory;
    const char *scratch; /* or NULL */
    double worker_timeout;
    const char *stats; /* or NULL */
    bool quiet;
} crawl_settings;

bool crawl_declare_options(options *all, failure *why);

/* Looks at no file, so that it gives the same answer on every rank. */
bool crawl_read_settings(const options *given, crawl_mode usual_mode, crawl_settings *config,
                         failure *why);

#endif
