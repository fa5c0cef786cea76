/* An HDF5 dataset as an input. Ranges of it count cells in row-major order: its chunks, or its
 * elements if it has none. */
#ifndef INPUT_ARRAY_ARRAYS_H
#define INPUT_ARRAY_ARRAYS_H

#include "base/region.h"
#include "input/delivery.h"
#include "input/text/boundary.h"

/* Fills in what a dataset adds to a file. Refuses one that cannot be read. */
bool arrays_probe(const input_format *format, input_file *file, failure *why);

typedef struct array_request {
    const input_format *format;
    const input_file *file;
    byte_range cells;
    mr_element common;
    region *memory;
    delivery *to; /* NULL to read only so that damage is refused */
} array_request;

bool arrays_read(const array_request *request, failure *why);

/* NumPy's result_type of a set of elements, which has the bit 1 << ELEMENT for each. */
mr_element arrays_common_element(unsigned elements);

#endif
