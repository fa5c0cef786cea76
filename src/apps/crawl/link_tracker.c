#include "apps/crawl/link_tracker.h"

#include <stdlib.h>

#include "apps/crawl/url.h"
#include "base/array.h"

enum {
    MOST_REDIRECTS = 20
};

static bool goes_by_number(const link_tracker *self)
{
    return self->config->max_pages > 0;
}

static void enqueue(link_tracker *self, uint64_t number, bool at_front)
{
    uint32_t index = visited_get(&self->urls, number).site;
    uint32_t *listed = array_grow(self->listed, &self->listed_capacity, self->listed_count + 1,
                                  sizeof *listed, self->why);
    self->listed = listed != NULL ? listed : self->listed;
    if (failure_is_set(self->why)) {
        return;
    }
    site *host = &self->scope.sites[index];
    (at_front ? visited_push_front : visited_push_back)(&self->urls, &host->waiting, number);
    if (!host->is_listed) {
        host->is_listed = true;
        self->listed[self->listed_count++] = index;
    }
}

/* A shorter way to a finished page may bring what lies beyond it within the limits. */
static void discover(link_tracker *self, const char *url, uint32_t depth, uint8_t redirects)
{
    uint64_t number = 0;
    bool is_new = visited_add(&self->urls, mr_string(url), &number);
    visit target = visited_get(&self->urls, number);
    if (is_new && !scope_enter(&self->scope, url, &target.site, self->why)) {
        return;
    }
    if (is_new || depth < target.depth || redirects < target.redirects) {
        bool reaches_further = depth < target.depth || target.is_redirect;
        bool was_followed =
            goes_by_number(self) ? number < self->followed : target.state == VISIT_DONE;
        target.depth = is_new ? depth : (uint32_t)min_u64(depth, target.depth);
        target.redirects = is_new ? redirects : (uint8_t)min_u64(redirects, target.redirects);
        visited_set(&self->urls, number, &target);
        if (was_followed && reaches_further) {
            visited_push_back(&self->urls, &self->to_follow, number);
        }
    }
    /* Depth first, a URL moves up with each link to it, and its older places are passed over. */
    if (self->depth_first ? target.state == VISIT_WAITING : is_new && !goes_by_number(self)) {
        enqueue(self, number, self->depth_first);
    }
}

/* `links` has a NUL after each. The first is to be fetched first. */
static void discover_all(link_tracker *self, mr_bytes links, uint32_t depth, uint8_t redirects)
{
    while (links.size > 0 && !failure_is_set(self->why)) {
        const char *before_last = self->depth_first ? memrchr(links.data, 0, links.size - 1) : NULL;
        const char *url = before_last != NULL ? before_last + 1 : links.data;
        size_t size = strlen(url) + 1;
        if (scope_contains(&self->scope, url)) {
            discover(self, url, depth, redirects);
        }
        links = mr_bytes_of(links.data + (self->depth_first ? 0 : size), links.size - size);
    }
}

static void follow_links(link_tracker *self, uint64_t number)
{
    visit from = visited_get(&self->urls, number);
    int64_t max_depth = self->config->max_depth;
    if (from.is_redirect ? from.redirects == MOST_REDIRECTS : from.depth == max_depth) {
        return;
    }
    /* With no limit all depths stay 0, so that no page's links are followed twice. */
    uint32_t depth = from.depth + (max_depth >= 0 && !from.is_redirect);
    discover_all(self, visited_load_links(&self->urls, number, &self->links), depth,
                 from.is_redirect ? (uint8_t)(from.redirects + 1) : 0);
}

static bool next_to_follow(link_tracker *self, uint64_t *number)
{
    if (self->to_follow.first != 0) {
        *number = visited_pop(&self->urls, &self->to_follow);
        return true;
    }
    if (self->followed < self->queued &&
        visited_get(&self->urls, self->followed).state == VISIT_DONE) {
        *number = self->followed++;
        return true;
    }
    return false;
}

static void advance(link_tracker *self)
{
    for (uint64_t number = 0; !failure_is_set(self->why) && next_to_follow(self, &number);) {
        follow_links(self, number);
    }
    while (goes_by_number(self) && self->queued < min_u64(self->urls.count, self->allowance)) {
        enqueue(self, self->queued++, false);
    }
}

static bool start_from_seeds(link_tracker *self)
{
    const string_list *typed = &self->config->given->operands;
    buffer url = {0};
    buffer seeds = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < typed->count; i++) {
        uint32_t index = 0;
        ok = (url_resolve(NULL, mr_string(typed->items[i]), &url) || fail_memory(self->why)) &&
             scope_enter(&self->scope, url.data, &index, self->why);
        buffer_append(&seeds, url.data, ok ? url.size + 1 : 0);
    }
    if (ok && buffer_check(&seeds, self->why)) {
        discover_all(self, buffer_bytes(&seeds), 0, 0);
        self->seed_site_count = self->scope.count;
        self->seed_count = self->urls.count;
        advance(self);
    }
    buffer_free(&url);
    buffer_free(&seeds);
    return !failure_is_set(self->why);
}

bool link_tracker_open(link_tracker *self, const crawl_settings *config, size_t memory,
                       const char *folder, failure *why)
{
    *self = (link_tracker){.config = config,
                           .scope = {.config = config},
                           .depth_first = config->mode == CRAWL_SERIAL && config->max_pages == 0,
                           .allowance = config->max_pages,
                           .why = why};
    return visited_open(&self->urls, memory, folder, why) && start_from_seeds(self);
}

void link_tracker_close(link_tracker *self)
{
    visited_close(&self->urls);
    scope_free(&self->scope);
    buffer_free(&self->links);
    free(self->listed);
}

void link_tracker_finish(link_tracker *self, uint64_t number, const page_report *report)
{
    visit done = visited_get(&self->urls, number);
    done.state = VISIT_DONE;
    if (report != NULL) {
        visited_set_links(&self->urls, number, report->links);
        done.is_redirect = page_is_redirect(report);
    }
    visited_set(&self->urls, number, &done);
    if (goes_by_number(self)) {
        self->allowance += report == NULL;
    } else {
        visited_push_back(&self->urls, &self->to_follow, number);
    }
    advance(self);
}

void link_tracker_requeue(link_tracker *self, uint64_t number)
{
    visit again = visited_get(&self->urls, number);
    again.state = VISIT_WAITING;
    visited_set(&self->urls, number, &again);
    enqueue(self, number, true);
}
