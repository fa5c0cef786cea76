/* Records that come a batch at a time: from a run, or from a part of a result. */
#ifndef SORT_SOURCE_H
#define SORT_SOURCE_H

#include "record/codec.h"

/* The first member of each kind of source. */
typedef struct record_source record_source;
struct record_source {
    /* Replaces the batch. An empty one is the end, and means that all was found intact. */
    bool (*fill)(record_source *source, failure *why);
    void (*free)(record_source *source);
    record *batch;
    size_t count;
};

static inline void source_free(record_source *source)
{
    if (source != NULL) {
        source->free(source);
    }
}

#endif
