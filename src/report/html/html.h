/* Writing HTML. Coordinates are whole numbers throughout, which no locale can spoil. */
#ifndef REPORT_HTML_HTML_H
#define REPORT_HTML_HTML_H

#include "base/buffer.h"

/* Adds anything that a user may have chosen, as text. Control characters and bytes that are not
 * UTF-8 are shown as \xNN. */
void html_text(buffer *out, const char *text);

/* The same, between two pieces of markup. */
void html_wrap(buffer *out, const char *before, const char *text, const char *after);

/* As html_text, with what stands between backquotes set as code. */
void html_prose(buffer *out, const char *text);

/* Opens a drawing that shrinks with its column. `label` is ours, and is for screen readers. */
void html_open_svg(buffer *out, int width, int height, const char *label);

typedef enum label_anchor {
    ANCHOR_START,
    ANCHOR_MIDDLE,
    ANCHOR_END
} label_anchor;

void html_label(buffer *out, int x, int y, label_anchor anchor, const char *text);

/* Leaves the rectangle open for its tooltip, which html_close_box ends. */
void html_open_box(buffer *out, const char *style, int x, int y, int width, int height);
void html_close_box(buffer *out);

/* One entry of a legend. */
void html_key(buffer *out, const char *style, const char *meaning);

#endif
