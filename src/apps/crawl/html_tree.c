#include "apps/crawl/html_tree.h"

#include <ctype.h>
#include <gumbo.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"

/* Ends every chunk but the last. Where it becomes a comment node, the chunk ended between tokens,
 * and that node's ancestors are the open elements. */
#define SENTINEL "<!---->"

enum {
    /* Gumbo's tree takes up to 70 times the markup's size, and time quadratic in its depth. */
    CHUNK_TAGS = 2048,
    MOST_REOPENED = 256,
    TREE_MEMORY = 4 * MIB,
    TEXT_COPIES = 4,
    ALLOCATIONS_PER_CLOCK_READ = 256
};

typedef enum chunk_result {
    CHUNK_PARSED,
    CHUNK_ENDS_IN_TOKEN,
    CHUNK_TOO_COMPLEX,
    CHUNK_TIMED_OUT,
    CHUNK_OUT_OF_MEMORY
} chunk_result;

typedef struct allocation {
    _Alignas(max_align_t) LIST_ENTRY(allocation) link;
    size_t size;
} allocation;

typedef struct parser {
    const html_visitor *visitor;
    double deadline;
    buffer chunk; /* start tags that reopen elements, a part of the page, and the sentinel */
    size_t reopened_size;
    LIST_HEAD(, allocation) allocations;
    size_t memory_left;
    size_t allocation_count;
    jmp_buf escape;
    chunk_result escaped_with;
} parser;

static _Thread_local parser *running;

/* Gumbo has no way to fail or to be stopped, but keeps all its state in what it allocates. */
static _Noreturn void escape(parser *self, chunk_result result)
{
    self->escaped_with = result;
    longjmp(self->escape, 1);
}

/* Replaces the C library's: distributions build Gumbo with assertions, which some markup fails. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
__attribute__((visibility("default"))) _Noreturn void
__assert_fail(const char *test, const char *file, unsigned line, const char *function);

void __assert_fail(const char *test, const char *file, unsigned line, const char *function)
{
    if (running != NULL) {
        escape(running, CHUNK_TOO_COMPLEX);
    }
    fprintf(stderr, "%s:%u: %s: assertion failed: %s\n", file, line, function, test);
    abort();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */

static void *allocate(void *context, size_t size)
{
    parser *self = context;
    if (++self->allocation_count % ALLOCATIONS_PER_CLOCK_READ == 0 &&
        clock_now() > self->deadline) {
        escape(self, CHUNK_TIMED_OUT);
    }
    size += sizeof(allocation);
    allocation *block = size <= self->memory_left ? malloc(size) : NULL;
    if (block == NULL) {
        escape(self, size <= self->memory_left ? CHUNK_OUT_OF_MEMORY : CHUNK_TOO_COMPLEX);
    }
    block->size = size;
    self->memory_left -= size;
    LIST_INSERT_HEAD(&self->allocations, block, link);
    return block + 1;
}

static void deallocate(void *context, void *data)
{
    if (data != NULL) {
        allocation *block = (allocation *)data - 1;
        ((parser *)context)->memory_left += block->size;
        LIST_REMOVE(block, link);
        free(block);
    }
}

/* Not by gumbo_destroy_output, which recurses, and needs a finished tree. */
static void free_tree(parser *self)
{
    for (allocation *block = LIST_FIRST(&self->allocations), *next; block != NULL; block = next) {
        next = LIST_NEXT(block, link);
        free(block);
    }
    LIST_INIT(&self->allocations);
}

/* The document, or NULL after an escape. */
static const GumboNode *build_tree(parser *self)
{
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.deallocator = deallocate;
    options.userdata = self;
    options.max_errors = 0;
    self->memory_left = TREE_MEMORY + TEXT_COPIES * self->chunk.size;
    if (setjmp(self->escape) != 0) {
        running = NULL;
        return NULL;
    }
    running = self;
    GumboOutput *output = gumbo_parse_with_options(&options, self->chunk.data, self->chunk.size);
    running = NULL;
    return output->document;
}

static bool is_element(const GumboNode *node)
{
    return node->type == GUMBO_NODE_ELEMENT || node->type == GUMBO_NODE_TEMPLATE;
}

static const GumboVector *children_of(const GumboNode *node)
{
    if (node->type == GUMBO_NODE_DOCUMENT) {
        return &node->v.document.children;
    }
    return is_element(node) ? &node->v.element.children : &kGumboEmptyVector;
}

/* Searches from the end. It is the last node unless it lies in markup that was misplaced in a
 * table, which goes before that table. */
static const GumboNode *find_sentinel(const parser *self, const GumboNode *node, bool *is_last)
{
    const char *place = self->chunk.data + self->chunk.size - strlen(SENTINEL);
    *is_last = true;
    for (size_t left = children_of(node)->length; left > 0 || node->parent != NULL;) {
        if (left > 0) {
            node = children_of(node)->data[left - 1];
            left = children_of(node)->length;
        } else if (node->type == GUMBO_NODE_COMMENT && node->v.text.original_text.data == place) {
            return node;
        } else {
            *is_last = false;
            left = node->index_within_parent;
            node = node->parent;
        }
    }
    return NULL;
}

typedef struct tag_name {
    char text[32];
} tag_name;

static const char *name_of(const GumboElement *element, tag_name *room)
{
    if (element->tag != GUMBO_TAG_UNKNOWN) {
        return gumbo_normalized_tagname(element->tag);
    }
    GumboStringPiece tag = element->original_tag;
    *room = (tag_name){"x"};
    for (size_t i = 1;
         i < min_u64(tag.length, sizeof room->text) && strchr(" \t\n/>", tag.data[i]) == NULL;
         i++) {
        room->text[i - 1] = (char)tolower((unsigned char)tag.data[i]);
    }
    return room->text;
}

const char *html_attribute(const html_element *element, const char *name)
{
    const GumboAttribute *found = gumbo_get_attribute(element->attributes, name);
    return found != NULL ? found->value : NULL;
}

static void visit_node(const parser *self, const GumboNode *node, bool enters)
{
    const html_visitor *visitor = self->visitor;
    if (is_element(node)) {
        const GumboElement *element = &node->v.element;
        tag_name room;
        html_element seen = {
            name_of(element, &room), element->tag_namespace != GUMBO_NAMESPACE_HTML,
            element->original_tag.length > 0 && element->start_pos.offset < self->reopened_size,
            &element->attributes};
        (enters ? visitor->on_start : visitor->on_end)(visitor->context, &seen);
    } else if (enters && node->type != GUMBO_NODE_COMMENT && node->type != GUMBO_NODE_DOCUMENT) {
        visitor->on_text(visitor->context, mr_string(node->v.text.text));
    }
}

/* Without recursion, for any depth. */
static void visit_tree(const parser *self, const GumboNode *node, const GumboNode *sentinel)
{
    self->visitor->on_chunk(self->visitor->context);
    for (size_t next = 0; node != sentinel && node != NULL;) {
        const GumboVector *children = children_of(node);
        if (next < children->length) {
            node = children->data[next];
            next = 0;
            visit_node(self, node, true);
        } else {
            visit_node(self, node, false);
            next = node->index_within_parent + 1;
            node = node->parent;
        }
    }
}

static void reopen_ancestors(parser *self, const GumboNode *node)
{
    const GumboNode *open[MOST_REOPENED];
    size_t count = 0;
    for (node = node->parent; is_element(node) && count < MOST_REOPENED; node = node->parent) {
        open[count++] = node;
    }
    buffer tags = {0};
    for (tag_name room; count > 0;) {
        node = open[--count];
        const GumboVector *siblings = children_of(node->parent);
        const GumboNode *last = siblings->data[siblings->length - 1];
        bool is_misplaced =
            last != node && is_element(last) && last->v.element.tag == GUMBO_TAG_TABLE;
        buffer_printf(&tags, "%s<%s>", is_misplaced ? "<table>" : "",
                      name_of(&node->v.element, &room));
    }
    buffer_free(&self->chunk);
    self->chunk = tags;
    self->reopened_size = tags.size;
}

/* Takes about `tags` tags off the front of `rest`, if the result is CHUNK_PARSED. */
static chunk_result parse_chunk(parser *self, mr_bytes *rest, size_t tags)
{
    const char *end = rest->data + rest->size;
    const char *cut = rest->data;
    for (size_t i = 0; i < tags && cut != NULL; i++) {
        cut = memchr(cut + 1, '<', (size_t)(end - cut - 1));
    }
    size_t size = cut != NULL ? (size_t)(cut - rest->data) : rest->size;
    self->chunk.size = self->reopened_size;
    buffer_append(&self->chunk, rest->data, size);
    buffer_append(&self->chunk, SENTINEL, cut != NULL ? strlen(SENTINEL) : 0);
    if (self->chunk.failed) {
        return CHUNK_OUT_OF_MEMORY;
    }
    const GumboNode *document = build_tree(self);
    if (document == NULL) {
        return self->escaped_with;
    }
    bool is_last = false;
    const GumboNode *sentinel = cut != NULL ? find_sentinel(self, document, &is_last) : NULL;
    if (cut != NULL && sentinel == NULL) {
        return CHUNK_ENDS_IN_TOKEN;
    }
    visit_tree(self, document, is_last ? sentinel : NULL);
    if (sentinel != NULL) {
        reopen_ancestors(self, sentinel);
    }
    *rest = mr_bytes_of(rest->data + size, rest->size - size);
    return CHUNK_PARSED;
}

/* Bisects for a length that is neither too short to end a token nor too complex. */
static chunk_result parse_next_chunk(parser *self, mr_bytes *rest)
{
    size_t too_few = 0;
    size_t too_many = 0;
    for (size_t tags = CHUNK_TAGS; tags > too_few;
         tags = too_many > 0 ? (too_few + too_many) / 2 : 2 * tags) {
        chunk_result result = parse_chunk(self, rest, tags);
        free_tree(self);
        if (result != CHUNK_ENDS_IN_TOKEN && result != CHUNK_TOO_COMPLEX) {
            return result;
        }
        *(result == CHUNK_TOO_COMPLEX ? &too_many : &too_few) = tags;
    }
    return CHUNK_TOO_COMPLEX;
}

bool html_tree_visit(mr_bytes page, double seconds, const html_visitor *visitor, const char **error,
                     failure *why)
{
    parser self = {.visitor = visitor, .deadline = clock_now() + seconds};
    chunk_result result = CHUNK_PARSED;
    while (page.size > 0 && result == CHUNK_PARSED) {
        result = parse_next_chunk(&self, &page);
        if (result == CHUNK_TOO_COMPLEX && self.reopened_size > 0) {
            /* Gumbo cannot take the next tag within these elements, so go on outside them. */
            self.reopened_size = 0;
            result = CHUNK_PARSED;
        }
    }
    buffer_free(&self.chunk);
    if (result != CHUNK_PARSED) {
        *error = result == CHUNK_TIMED_OUT ? "too hard to parse within --timeout"
                                           : "its markup is too complex to parse";
    }
    return result != CHUNK_OUT_OF_MEMORY || fail_memory(why);
}
