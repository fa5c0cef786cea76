/* What a reader sees of an HTML page, and where it leads. */
#ifndef CRAWL_HTML_H
#define CRAWL_HTML_H

#include "base/buffer.h"

/* Starts zeroed. */
typedef struct html_content {
    buffer text;  /* a line for each block, without markup, scripts and styles */
    buffer links; /* the href of each a and area, decoded but not resolved; a NUL after each */
    buffer base;  /* the first href of a base element, likewise; or nothing */
    bool is_cut;  /* parsing took too long, or met a limit of the parser's */
} html_content;

/* Once, before any thread parses. */
void html_start(void);

/* Any UTF-8 is HTML: it fails only for want of memory. */
bool html_parse(mr_bytes page, double seconds, html_content *content, failure *why);
void html_content_free(html_content *content);

#endif
