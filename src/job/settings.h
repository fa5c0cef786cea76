/* The options that every job has, parsed. Strings are borrowed from the job. */
#ifndef JOB_SETTINGS_H
#define JOB_SETTINGS_H

#include "input/input.h"
#include "result/output.h"

enum {
    MOST_REDUCERS = 1000000
};

/* How a rank divides --memory. Mapping and reducing take turns, so they share `work`. */
typedef struct memory_budget {
    size_t total;
    size_t store;          /* map output, before it spills */
    size_t stage_output;   /* with stages, taken twice from `store`: for rows read and rows made */
    size_t spare;          /* also taken from `store`: for the job's own tables */
    size_t work;           /* the combiner; or sort entries, then merge buffers */
    size_t staging;        /* while mapping, beside the largest input record */
    size_t receive_buffer; /* each of two, while reducing */
} memory_budget;

typedef struct settings {
    output_spec output;
    input_selection selection; /* but for `own` */
    input_format format;
    input_format farm_format; /* with a farm, that of the job's inputs */
    uint64_t split_size;      /* 0 to choose one */
    uint32_t reducers;        /* 0 to choose a number */
    memory_budget memory;
    const char *scratch; /* or NULL */

    double worker_timeout;
    double task_timeout; /* or 0 */
    const char *checkpoint;
    double checkpoint_interval;
    double checkpoint_budget; /* the seconds that saving may take for each second of mapping */
    uint8_t max_attempts;     /* or 0 */
    bool backups;
    bool isolate;
    uint64_t skip_bad_records;

    const char *stats;
    const char *report;
    bool quiet;
    bool has_stages;
    bool has_spare_memory;
} settings;

bool settings_declare_options(options *all, failure *why);

/* Only --ranks, which gives way to a program's own option of that name. */
bool settings_declare_ranks(options *all, failure *why);

settings settings_defaults(void);

/* Leaves `memory` zeroed unless --memory was given. Even on failure the time-outs are usable. */
bool settings_read(const mr_job *job, settings *config, failure *why);

/* Even on failure the time is usable. */
bool settings_read_worker_timeout(const options *all, double *seconds, failure *why);

void settings_set_memory(settings *config, uint64_t total);

/* Whether a checkpoint stays good when this option changes. */
bool settings_option_is_operational(const char *name);

#endif
