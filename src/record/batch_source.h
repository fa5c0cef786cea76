/* Rows that come a batch at a time. */
#ifndef RECORD_BATCH_SOURCE_H
#define RECORD_BATCH_SOURCE_H

#include "record/batch.h"

/* The first member of each kind of source. */
typedef struct batch_source batch_source;
struct batch_source {
    /* At least one row, which lasts until the next call. NULL on a failure (see failure_is_set),
     * and at the end, which means that all was found intact. */
    const mr_batch *(*next)(batch_source *source, failure *why);
    void (*free)(batch_source *source);
};

static inline void batch_source_free(batch_source *source)
{
    if (source != NULL) {
        source->free(source);
    }
}

#endif
