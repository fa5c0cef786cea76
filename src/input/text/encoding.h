/* Text encodings: what a byte-order mark or --encoding says of a file. */
#ifndef INPUT_TEXT_ENCODING_H
#define INPUT_TEXT_ENCODING_H

#include <iconv.h>

#include "base/buffer.h"

typedef struct encoding {
    const char *name; /* for iconv; NULL for UTF-8, which is taken as it is */
    size_t mark_size; /* the bytes before the text */
    size_t unit;      /* characters begin at multiples of this; 0 if one cannot start midway */
} encoding;

/* `name` may be NULL, and is borrowed. Refuses an unknown one. */
bool encoding_by_name(const char *name, encoding *found, failure *why);

/* A byte-order mark overrules what the user declared. */
encoding encoding_of_file(mr_bytes head, encoding declared);

/* The UTF-16 or UTF-32 that text without a mark looks like, or NULL. */
const char *encoding_guess_wide(mr_bytes head);

/* Appends UTF-8 `text` in that encoding, or nothing if the encoding cannot express it. */
bool encoding_express(encoding target, mr_bytes text, buffer *out, failure *why);

bool converter_open(iconv_t *converter, const char *to, const char *from, failure *why);

#endif
