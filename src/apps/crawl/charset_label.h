/* The encoding that a page declares, by the labels of the WHATWG Encoding Standard. */
#ifndef APPS_CRAWL_CHARSET_LABEL_H
#define APPS_CRAWL_CHARSET_LABEL_H

#include <millrace/types.h>

typedef struct charset {
    char name[40]; /* for iconv, in upper case; another label as it stands; or "" for none */
} charset;

charset charset_of_content_type(const char *content_type);

/* That of a <meta> near the start, or else of an XML declaration. */
charset charset_of_markup(mr_bytes body);

#endif
