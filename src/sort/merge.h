/* One sorted stream from any number of sorted inputs, within limits on memory and open files.
 * Equal keys come in the order of their inputs. */
#ifndef SORT_MERGE_H
#define SORT_MERGE_H

#include "base/interrupt.h"
#include "record/order.h"
#include "sort/source.h"

struct run;
struct scratch;
typedef struct merge merge;

/* For runs in `file`, which also takes the longer runs of any further passes. */
merge *merge_open(struct scratch *file, const struct run *runs, size_t count,
                  const key_order *order, size_t memory, failure *why);

/* A sorted file in the caller's own format. */
typedef struct merge_file {
    const void *file; /* for `open_file`; it outlives the merge */
    uint64_t memory;  /* that reading it takes */
    uint64_t largest_record;
} merge_file;

typedef struct merge_settings {
    record_source *(*open_file)(const void *file, failure *why);
    const key_order *order; /* NULL to read the inputs one after another */
    size_t memory;
    const char *spill_folder;
    const interrupt *stop; /* or NULL; reading fails soon after a signal */
} merge_settings;

merge *merge_open_files(const merge_file *files, size_t count, const merge_settings *settings,
                        failure *why);

/* False at the end, and on a failure: see failure_is_set. The record lasts until the next call. */
bool merge_next(merge *merging, record *pair, failure *why);
void merge_close(merge *merging);

#endif
