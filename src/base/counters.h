/* Named sums. */
#ifndef BASE_COUNTERS_H
#define BASE_COUNTERS_H

#include "base/buffer.h"

enum {
    COUNTERS_MOST = 10000
};

typedef struct counter {
    char *name;
    int64_t value;
} counter;

/* Starts zeroed, and stays sorted by name. */
typedef struct counters {
    counter *items;
    size_t count;
    size_t capacity;
} counters;

bool counters_add(counters *all, const char *name, int64_t amount, failure *why);
bool counters_add_all(counters *all, const counters *more, failure *why);

/* 0 for a counter that was never added to. */
int64_t counters_get(const counters *all, const char *name);

void counters_encode(const counters *all, buffer *out);
bool counters_add_encoded(counters *all, mr_bytes encoded, failure *why);

void counters_free(counters *all);

#endif
