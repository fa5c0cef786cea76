#include "crawl/html.h"

#include <libxml/HTMLparser.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

typedef enum role {
    ROLE_INLINE,
    ROLE_BLOCK,
    ROLE_SPACED, /* stands apart from its neighbours, on the same line */
    ROLE_PREFORMATTED,
    ROLE_HIDDEN
} role;

typedef struct element {
    const char *name;
    role plays;
} element;

typedef struct reading {
    html_content *content;
    mr_bytes unread;
    double deadline;
    size_t hidden; /* how many such elements are open */
    size_t preformatted;
    char gap; /* what is due before the next word: a space, a line end or 0 */
} reading;

static int compare_names(const void *name, const void *item)
{
    /* It runs for every tag, and a call to strcmp takes longer than these few bytes. */
    const char *a = name;
    const char *b = ((const element *)item)->name;
    for (; *a == *b && *a != '\0'; a++) {
        b++;
    }
    return *a - *b;
}

static role role_of(const xmlChar *name)
{
    static const element sorted[] = {
        {"address", ROLE_BLOCK},    {"article", ROLE_BLOCK},   {"aside", ROLE_BLOCK},
        {"blockquote", ROLE_BLOCK}, {"br", ROLE_BLOCK},        {"button", ROLE_SPACED},
        {"caption", ROLE_BLOCK},    {"center", ROLE_BLOCK},    {"dd", ROLE_BLOCK},
        {"details", ROLE_BLOCK},    {"dialog", ROLE_BLOCK},    {"div", ROLE_BLOCK},
        {"dl", ROLE_BLOCK},         {"dt", ROLE_BLOCK},        {"fieldset", ROLE_BLOCK},
        {"figcaption", ROLE_BLOCK}, {"figure", ROLE_BLOCK},    {"footer", ROLE_BLOCK},
        {"form", ROLE_BLOCK},       {"h1", ROLE_BLOCK},        {"h2", ROLE_BLOCK},
        {"h3", ROLE_BLOCK},         {"h4", ROLE_BLOCK},        {"h5", ROLE_BLOCK},
        {"h6", ROLE_BLOCK},         {"header", ROLE_BLOCK},    {"hr", ROLE_BLOCK},
        {"img", ROLE_SPACED},       {"input", ROLE_SPACED},    {"legend", ROLE_BLOCK},
        {"li", ROLE_BLOCK},         {"main", ROLE_BLOCK},      {"nav", ROLE_BLOCK},
        {"ol", ROLE_BLOCK},         {"option", ROLE_BLOCK},    {"p", ROLE_BLOCK},
        {"pre", ROLE_PREFORMATTED}, {"script", ROLE_HIDDEN},   {"section", ROLE_BLOCK},
        {"style", ROLE_HIDDEN},     {"summary", ROLE_BLOCK},   {"table", ROLE_BLOCK},
        {"td", ROLE_SPACED},        {"template", ROLE_HIDDEN}, {"textarea", ROLE_PREFORMATTED},
        {"th", ROLE_SPACED},        {"title", ROLE_BLOCK},     {"tr", ROLE_BLOCK},
        {"ul", ROLE_BLOCK}};
    const element *found = bsearch(name, sorted, COUNT_OF(sorted), sizeof *sorted, compare_names);
    return found != NULL ? found->plays : ROLE_INLINE;
}

static void widen_gap(reading *self, char gap)
{
    if (self->gap != '\n') {
        self->gap = gap;
    }
}

static void step_count(size_t *open, bool opens)
{
    *open = opens ? *open + 1 : *open - (*open > 0);
}

static void cross_tag(reading *self, const xmlChar *name, bool opens)
{
    role plays = role_of(name);
    if (plays == ROLE_HIDDEN) {
        step_count(&self->hidden, opens);
    } else if (plays != ROLE_INLINE && self->hidden == 0) {
        widen_gap(self, plays == ROLE_SPACED ? ' ' : '\n');
    }
    if (plays == ROLE_PREFORMATTED) {
        step_count(&self->preformatted, opens);
    }
}

static void append_href(const xmlChar **attributes, buffer *out)
{
    for (; attributes != NULL && attributes[0] != NULL; attributes += 2) {
        if (strcmp((const char *)attributes[0], "href") == 0) {
            const char *value = attributes[1] != NULL ? (const char *)attributes[1] : "";
            buffer_append(out, value, strlen(value) + 1);
            return;
        }
    }
}

static void on_start(void *context, const xmlChar *name, const xmlChar **attributes)
{
    reading *self = context;
    const char *tag = (const char *)name;
    cross_tag(self, name, true);
    if (self->hidden > 0) {
        return;
    }
    if (strcmp(tag, "a") == 0 || strcmp(tag, "area") == 0) {
        append_href(attributes, &self->content->links);
    } else if (strcmp(tag, "base") == 0 && self->content->base.size == 0) {
        append_href(attributes, &self->content->base);
    }
}

static void on_end(void *context, const xmlChar *name)
{
    cross_tag(context, name, false);
}

static void on_text(void *context, const xmlChar *characters, int count)
{
    reading *self = context;
    buffer *text = &self->content->text;
    char *out = self->hidden == 0 ? buffer_reserve(text, (size_t)count + 1) : NULL;
    if (out == NULL) {
        return;
    }
    for (int i = 0; i < count; i++) {
        xmlChar byte = characters[i];
        bool no_break_space = byte == 0xC2 && i + 1 < count && characters[i + 1] == 0xA0;
        i += no_break_space;
        byte = no_break_space || (byte < ' ' && byte != '\n' && byte != '\t') ? ' ' : byte;
        if (byte <= ' ' && (self->preformatted == 0 || byte == '\n')) {
            widen_gap(self, self->preformatted > 0 ? '\n' : ' ');
            continue;
        }
        if (self->gap != 0 && out > text->data) {
            *out++ = self->gap;
        }
        self->gap = 0;
        *out++ = (char)byte;
    }
    text->size = (size_t)(out - text->data);
}

/* Some markup takes the parser quadratic time, so it is fed in pieces, with an eye on the clock. */
static int feed(void *context, char *to, int room)
{
    reading *self = context;
    size_t size = min_u64(self->unread.size, (size_t)room);
    if (size > 0 && clock_now() > self->deadline) {
        self->content->is_cut = true;
        return 0;
    }
    memcpy(to, self->unread.data, size);
    self->unread = mr_bytes_of(self->unread.data + size, self->unread.size - size);
    return (int)size;
}

void html_start(void)
{
    xmlInitParser();
}

bool html_parse(mr_bytes page, double seconds, html_content *content, failure *why)
{
    reading self = {.content = content, .unread = page, .deadline = clock_now() + seconds};
    htmlParserCtxtPtr parser = htmlNewParserCtxt();
    if (parser == NULL) {
        return fail_memory(why);
    }
    /* With these handlers it builds no tree. */
    *parser->sax = (htmlSAXHandler){.startElement = on_start,
                                    .endElement = on_end,
                                    .characters = on_text,
                                    .ignorableWhitespace = on_text,
                                    .cdataBlock = on_text};
    parser->userData = &self;
    errno = 0;
    xmlFreeDoc(htmlCtxtReadIO(parser, feed, NULL, &self, NULL, "UTF-8",
                              HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC |
                                  HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | XML_PARSE_HUGE));
    /* libxml2 also blames memory when a page exceeds one of its limits. */
    bool gave_up = parser->errNo == XML_ERR_NO_MEMORY;
    bool ok = !gave_up || errno != ENOMEM || fail_memory(why);
    content->is_cut |= gave_up;
    htmlFreeParserCtxt(parser);
    return ok && buffer_check(&content->text, why) && buffer_check(&content->links, why) &&
           buffer_check(&content->base, why);
}

void html_content_free(html_content *content)
{
    buffer_free(&content->text);
    buffer_free(&content->links);
    buffer_free(&content->base);
}
