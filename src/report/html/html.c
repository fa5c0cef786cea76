#include "report/html/html.h"

#include "base/json.h"

static void add_escaped(buffer *out, const char *text, bool marks_code)
{
    json_t *valid = json_from_text(text);
    out->failed |= valid == NULL;
    bool in_code = false;
    for (const char *next = valid != NULL ? json_string_value(valid) : ""; *next != '\0'; next++) {
        unsigned char byte = (unsigned char)*next;
        if (byte == '`' && marks_code) {
            in_code = !in_code;
            buffer_printf(out, "<%scode>", in_code ? "" : "/");
        } else if (strchr("&<>\"'", byte) != NULL) {
            buffer_printf(out, "&#%d;", byte);
        } else if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f) {
            buffer_printf(out, "\\x%02x", byte);
        } else {
            buffer_append(out, next, 1);
        }
    }
    json_decref(valid);
}

void html_text(buffer *out, const char *text)
{
    add_escaped(out, text, false);
}

void html_wrap(buffer *out, const char *before, const char *text, const char *after)
{
    buffer_printf(out, "%s", before);
    html_text(out, text);
    buffer_printf(out, "%s", after);
}

void html_prose(buffer *out, const char *text)
{
    add_escaped(out, text, true);
}

void html_open_svg(buffer *out, int width, int height, const char *label)
{
    buffer_printf(out, "<svg class=chart viewBox='0 0 %d %d' role=img aria-label='%s'>\n", width,
                  height, label);
}

void html_label(buffer *out, int x, int y, label_anchor anchor, const char *text)
{
    static const char *const ANCHORS[] = {"start", "middle", "end"};
    buffer_printf(out, "<text x='%d' y='%d' text-anchor='%s'>", x, y, ANCHORS[anchor]);
    html_text(out, text);
    buffer_printf(out, "</text>\n");
}

void html_open_box(buffer *out, const char *style, int x, int y, int width, int height)
{
    buffer_printf(out, "<rect class='%s' x='%d' y='%d' width='%d' height='%d'><title>", style, x, y,
                  width, height);
}

void html_close_box(buffer *out)
{
    buffer_printf(out, "</title></rect>\n");
}

void html_key(buffer *out, const char *style, const char *meaning)
{
    buffer_printf(out,
                  "<span><svg width=12 height=12 aria-hidden=true><rect class='key %s' width='12'"
                  " height='12' rx='2'/></svg>%s</span>",
                  style, meaning);
}
