/* What a reader sees of an HTML page, and where it leads. */
#ifndef APPS_CRAWL_HTML_H
#define APPS_CRAWL_HTML_H

#include "base/buffer.h"

/* Starts zeroed. */
typedef struct html_content {
    buffer text;       /* a line for each block, without markup, scripts and styles */
    buffer links;      /* decoded but not resolved; a NUL after each */
    buffer base;       /* the first href of a base element, likewise; or nothing */
    const char *error; /* why only the start of the page was read, or NULL */
} html_content;

/* Any UTF-8 is HTML: it fails only for want of memory. */
bool html_parse(mr_bytes page, bool is_xhtml, double seconds, html_content *content, failure *why);
void html_content_free(html_content *content);

/* Adds the link, if any, in a Refresh header or its <meta>: "5; url=next.html". */
void html_add_refresh(html_content *content, const char *value);

#endif
