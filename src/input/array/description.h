/* What one file says of a dataset: its dimensions, attributes and coordinates. */
#ifndef INPUT_ARRAY_DESCRIPTION_H
#define INPUT_ARRAY_DESCRIPTION_H

#include "input/array/alignment.h"
#include "record/cf_time.h"

typedef struct description {
    mr_variable variable; /* without times */
    uint64_t *digests;    /* of each coordinate's values */
} description;

typedef struct description_request {
    const input_format *format;
    arena *memory;     /* for all that a description points to */
    size_t budget;     /* the bytes of coordinates that may still be kept */
    size_t most_bytes; /* that are kept of one coordinate, unless it may hold times */
} description_request;

/* One for each dataset; NULL on failure. */
description *datasets_describe(const aligned_datasets *all, description_request request,
                               failure *why);

/* Units that cannot be understood are no time. */
cf_units variable_time_units(const mr_variable *coordinate);

/* Such as "time", "Time" or "time_counter". */
bool is_name_of_time(const char *name);

#endif
