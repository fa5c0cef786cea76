/* The tree of an HTML page, by the HTML5 rules, in bounded memory and time. A long page is parsed
 * in chunks; each begins by reopening the elements that the one before left open. */
#ifndef APPS_CRAWL_HTML_TREE_H
#define APPS_CRAWL_HTML_TREE_H

#include "base/buffer.h"

typedef struct html_element {
    const char *name; /* in lower case */
    bool is_foreign;  /* SVG or MathML */
    bool is_reopened; /* its start tag was in an earlier chunk */
    const void *attributes;
} html_element;

/* The decoded value, or NULL. */
const char *html_attribute(const html_element *element, const char *name);

/* Called in document order. Elements that are open where a chunk ends get no `on_end` there. */
typedef struct html_visitor {
    void (*on_chunk)(void *context);
    void (*on_start)(void *context, const html_element *element);
    void (*on_end)(void *context, const html_element *element);
    void (*on_text)(void *context, mr_bytes text);
    void *context;
} html_visitor;

/* Fails only for want of memory. Sets `error` if it stopped before the page's end. */
bool html_tree_visit(mr_bytes page, double seconds, const html_visitor *visitor, const char **error,
                     failure *why);

#endif
