/* The elements of arrays and attributes. */
#ifndef RECORD_ELEMENT_H
#define RECORD_ELEMENT_H

#include <millrace/arrays.h>

static inline size_t element_size(mr_element element)
{
    if (element == MR_STRING) {
        return sizeof(const char *);
    }
    return element >= MR_F16 ? (size_t)2 << (element - MR_F16) : (size_t)1 << (element - MR_I8) % 4;
}

static inline bool element_is_integer(mr_element element)
{
    return element >= MR_I8 && element <= MR_U64;
}

static inline bool element_is_number(mr_element element)
{
    return element >= MR_I8 && element <= MR_F64;
}

/* NumPy's result_type of a set of numeric elements, which has the bit 1 << element for each. */
mr_element element_common(unsigned elements);

/* Converts `count` numbers that are `stride` elements apart. */
void elements_to_doubles(mr_element element, const void *data, size_t stride, size_t count,
                         double *out);

/* Exact for every numeric element. */
long double element_at(mr_element element, const void *data, size_t index);

#endif
