/* One spelling for the escapes in a URL, so that equal URLs are equal bytes (RFC 3986, 6.2.2). */
#ifndef APPS_CRAWL_PERCENT_H
#define APPS_CRAWL_PERCENT_H

#include "base/buffer.h"

/* Appends `text` with the bytes escaped that a URL cannot hold, and escapes in upper case. Letters,
 * digits and "-._~" are unescaped; other escapes, such as %23 and %2F, keep their meaning. */
void percent_normalise(mr_bytes text, buffer *out);

/* Escapes only what it must, for a query, whose server may tell any two spellings apart. */
void percent_protect(mr_bytes text, buffer *out);

#endif
