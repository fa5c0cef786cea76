/* A page's bytes as UTF-8. */
#ifndef APPS_CRAWL_CHARSET_H
#define APPS_CRAWL_CHARSET_H

#include "apps/crawl/charset_label.h"
#include "base/buffer.h"

/* Appends valid UTF-8, with U+FFFD for bytes that mean nothing, a space for each control character
 * but tab and line feed, and line feeds for all line ends. The encoding is the first that is known
 * of: a byte-order mark, that in `content_type`, that in a <meta> of HTML, UTF-8 if the bytes are,
 * and Windows-1252. Returns it. */
charset charset_decode(mr_bytes body, const char *content_type, bool is_html, buffer *out);

/* Browsers send a link's query in the encoding of its page. Returns `link`, or bytes in `room`. */
mr_bytes charset_encode_query(const charset *page, const char *link, buffer *room);

#endif
