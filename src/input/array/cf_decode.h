/* Missing and packed values, by the attribute conventions of the NetCDF User Guide and of CF
 * (sections 2.5.1 and 8.1). docs/arrays.md states the rules. */
#ifndef INPUT_ARRAY_CF_DECODE_H
#define INPUT_ARRAY_CF_DECODE_H

#include "hdf5/dataset.h"

enum {
    MOST_ATTRIBUTE_NUMBERS = 64
};

typedef struct cf_decoder {
    bool is_needed;
    mr_element stored; /* after _Unsigned */
    mr_element decoded;

    /* These are in stored units, and the stored type holds each exactly. */
    bool has_valid_range;
    long double valid_min;
    long double valid_max;
    long double missing[2 * (MOST_ATTRIBUTE_NUMBERS + 1)];
    size_t missing_count;
    bool masks_nan;
    bool declares_missing; /* by _FillValue or missing_value */

    bool is_packed;
    double scale_factor;
    double add_offset;
} cf_decoder;

/* For a dataset of numbers. Refuses attributes that make no sense, by a message that lacks the
 * file's name. Half-precision elements that need decoding must first become floats. */
bool cf_decoder_init(cf_decoder *decoder, const dataset_layout *layout, failure *why);

/* Whether decoding uses the attribute, which then no longer describes the values. */
bool cf_consumes_attribute(const char *name);

/* Sets `missing` to 1 for each missing element, and leaves the rest of it alone. */
void cf_mark_missing(const cf_decoder *decoder, const void *stored, size_t count, uint8_t *missing);

/* For a decoder that gives floats. Missing elements become NaN; `missing` may be NULL for a decoder
 * with up to two missing values. Returns `decoded`, or `stored` if no value needs to change. */
const void *cf_unpack(const cf_decoder *decoder, const void *stored, const uint8_t *missing,
                      size_t count, void *decoded);

#endif
