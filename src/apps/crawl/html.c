#include "apps/crawl/html.h"

#include <stdlib.h>
#include <strings.h>

#include "apps/crawl/html_tree.h"
#include "base/array.h"

#define SPACES " \t\n\f\r"

typedef enum role {
    ROLE_INLINE,
    ROLE_BLOCK,
    ROLE_SPACED, /* stands apart from its neighbours, on the same line */
    ROLE_PREFORMATTED,
    ROLE_HIDDEN
} role;

typedef struct element {
    const char *name;
    role kind;
} element;

typedef struct extractor {
    html_content *content;
    size_t hidden; /* how many such elements are open */
    size_t preformatted;
    char gap; /* what is due before the next word: a space, a line end or 0 */
} extractor;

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

static role role_of(const char *name)
{
    static const element sorted[] = {{"address", ROLE_BLOCK},
                                     {"article", ROLE_BLOCK},
                                     {"aside", ROLE_BLOCK},
                                     {"blockquote", ROLE_BLOCK},
                                     {"br", ROLE_BLOCK},
                                     {"button", ROLE_SPACED},
                                     {"caption", ROLE_BLOCK},
                                     {"center", ROLE_BLOCK},
                                     {"dd", ROLE_BLOCK},
                                     {"details", ROLE_BLOCK},
                                     {"dialog", ROLE_BLOCK},
                                     {"div", ROLE_BLOCK},
                                     {"dl", ROLE_BLOCK},
                                     {"dt", ROLE_BLOCK},
                                     {"fieldset", ROLE_BLOCK},
                                     {"figcaption", ROLE_BLOCK},
                                     {"figure", ROLE_BLOCK},
                                     {"footer", ROLE_BLOCK},
                                     {"form", ROLE_BLOCK},
                                     {"h1", ROLE_BLOCK},
                                     {"h2", ROLE_BLOCK},
                                     {"h3", ROLE_BLOCK},
                                     {"h4", ROLE_BLOCK},
                                     {"h5", ROLE_BLOCK},
                                     {"h6", ROLE_BLOCK},
                                     {"header", ROLE_BLOCK},
                                     {"hr", ROLE_BLOCK},
                                     {"iframe", ROLE_HIDDEN},
                                     {"img", ROLE_SPACED},
                                     {"input", ROLE_SPACED},
                                     {"legend", ROLE_BLOCK},
                                     {"li", ROLE_BLOCK},
                                     {"listing", ROLE_PREFORMATTED},
                                     {"main", ROLE_BLOCK},
                                     {"nav", ROLE_BLOCK},
                                     {"noembed", ROLE_HIDDEN},
                                     {"noframes", ROLE_HIDDEN},
                                     {"ol", ROLE_BLOCK},
                                     {"option", ROLE_BLOCK},
                                     {"p", ROLE_BLOCK},
                                     {"plaintext", ROLE_PREFORMATTED},
                                     {"pre", ROLE_PREFORMATTED},
                                     {"script", ROLE_HIDDEN},
                                     {"section", ROLE_BLOCK},
                                     {"style", ROLE_HIDDEN},
                                     {"summary", ROLE_BLOCK},
                                     {"table", ROLE_BLOCK},
                                     {"td", ROLE_SPACED},
                                     {"template", ROLE_HIDDEN},
                                     {"textarea", ROLE_PREFORMATTED},
                                     {"th", ROLE_SPACED},
                                     {"title", ROLE_BLOCK},
                                     {"tr", ROLE_BLOCK},
                                     {"ul", ROLE_BLOCK},
                                     {"xmp", ROLE_PREFORMATTED}};
    const element *found = bsearch(name, sorted, COUNT_OF(sorted), sizeof *sorted, compare_names);
    return found != NULL ? found->kind : ROLE_INLINE;
}

static void widen_gap(extractor *self, char gap)
{
    if (self->gap != '\n') {
        self->gap = gap;
    }
}

static void apply_tag(extractor *self, const html_element *tag, bool opens)
{
    role kind = role_of(tag->name);
    if (kind == ROLE_HIDDEN) {
        self->hidden = opens ? self->hidden + 1 : self->hidden - 1;
    } else if (kind != ROLE_INLINE && self->hidden == 0 && !(opens && tag->is_reopened)) {
        widen_gap(self, kind == ROLE_SPACED ? ' ' : '\n');
    }
    if (kind == ROLE_PREFORMATTED) {
        self->preformatted = opens ? self->preformatted + 1 : self->preformatted - 1;
    }
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

/* The HTML Standard's "shared declarative refresh steps". */
void html_add_refresh(html_content *content, const char *value)
{
    const char *time = skip_spaces(value);
    const char *url = time + strspn(time, "0123456789.");
    if (url == time || strchr(";," SPACES, *url) == NULL) {
        return;
    }
    url = skip_spaces(url);
    url = skip_spaces(url + (*url == ';' || *url == ','));
    if (strncasecmp(url, "url", 3) == 0 && *skip_spaces(url + 3) == '=') {
        url = skip_spaces(skip_spaces(url + 3) + 1);
    }
    char quote[2] = "";
    if (*url == '"' || *url == '\'') {
        quote[0] = *url++;
    }
    size_t size = strcspn(url, quote);
    buffer_append(&content->links, url, size);
    buffer_append(&content->links, "", size > 0);
}

static void append_url(const char *url, buffer *out)
{
    if (url != NULL) {
        buffer_append(out, url, strlen(url) + 1);
    }
}

static void find_links(const html_element *tag, html_content *content)
{
    if (strcmp(tag->name, "a") == 0 || strcmp(tag->name, "area") == 0) {
        append_url(html_attribute(tag, "href"), &content->links);
    } else if (tag->is_foreign) {
        return;
    } else if (strcmp(tag->name, "frame") == 0 || strcmp(tag->name, "iframe") == 0) {
        const char *source = html_attribute(tag, "src");
        append_url(source != NULL && source[0] != '\0' ? source : NULL, &content->links);
    } else if (strcmp(tag->name, "base") == 0 && content->base.size == 0) {
        append_url(html_attribute(tag, "href"), &content->base);
    } else if (strcmp(tag->name, "meta") == 0) {
        const char *header = html_attribute(tag, "http-equiv");
        const char *value = html_attribute(tag, "content");
        if (header != NULL && value != NULL && strcasecmp(header, "refresh") == 0) {
            html_add_refresh(content, value);
        }
    }
}

static void on_chunk(void *context)
{
    extractor *self = context;
    self->hidden = self->preformatted = 0;
}

static void on_start(void *context, const html_element *tag)
{
    extractor *self = context;
    if (self->hidden == 0) {
        find_links(tag, self->content);
    }
    apply_tag(self, tag, true);
}

static void on_end(void *context, const html_element *tag)
{
    apply_tag(context, tag, false);
}

static void on_text(void *context, mr_bytes added)
{
    extractor *self = context;
    const unsigned char *characters = (const unsigned char *)added.data;
    size_t count = added.size;
    buffer *text = &self->content->text;
    char *out = self->hidden == 0 ? buffer_reserve(text, count + 1) : NULL;
    if (out == NULL) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        unsigned char byte = characters[i];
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

/* In XHTML, <script/> is a whole element. As HTML it would hold the rest of the page. */
static void close_empty_elements(mr_bytes page, buffer *out)
{
    static const char *const names[] = {"iframe", "noframes", "script",   "select",
                                        "style",  "template", "textarea", "title"};
    for (const char *end; (end = memmem(page.data, page.size, "/>", 2)) != NULL;) {
        size_t size = (size_t)(end - page.data) + 2;
        const char *tag = memrchr(page.data, '<', size);
        size_t name_size = tag != NULL ? strcspn(tag + 1, "/>" SPACES) : 0;
        bool is_tag = tag != NULL && memchr(tag, '>', (size_t)(end - tag)) == NULL;
        buffer_append(out, page.data, size);
        for (size_t i = 0; is_tag && i < COUNT_OF(names); i++) {
            if (mr_equal(mr_bytes_of(tag + 1, name_size), mr_string(names[i]))) {
                buffer_printf(out, "</%s>", names[i]);
            }
        }
        page = mr_bytes_of(page.data + size, page.size - size);
    }
    buffer_append(out, page.data, page.size);
}

bool html_parse(mr_bytes page, bool is_xhtml, double seconds, html_content *content, failure *why)
{
    buffer closed = {0};
    if (is_xhtml) {
        close_empty_elements(page, &closed);
        page = buffer_bytes(&closed);
    }
    html_visitor visitor = {on_chunk, on_start, on_end, on_text, &(extractor){.content = content}};
    bool ok = buffer_check(&closed, why) &&
              html_tree_visit(page, seconds, &visitor, &content->error, why);
    buffer_free(&closed);
    return ok && buffer_check(&content->text, why) && buffer_check(&content->links, why) &&
           buffer_check(&content->base, why);
}

void html_content_free(html_content *content)
{
    buffer_free(&content->text);
    buffer_free(&content->links);
    buffer_free(&content->base);
}
