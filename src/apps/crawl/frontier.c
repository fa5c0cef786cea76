#include "apps/crawl/frontier.h"

#include <math.h>
#include <stdlib.h>

#include "apps/crawl/link_tracker.h"
#include "apps/crawl/url.h"
#include "base/array.h"
#include "base/notes.h"

struct frontier {
    const crawl_settings *config;
    link_tracker tracker;
    record_sink rows;
    uint64_t in_flight;
    bool stopped;
    crawl_counts counts;
    buffer url;
    failure *why;
};

frontier *frontier_new(const crawl_settings *config, size_t memory, const char *scratch_folder,
                       record_sink rows, failure *why)
{
    frontier *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    *self = (frontier){.config = config, .rows = rows, .why = why};
    if (!link_tracker_open(&self->tracker, config, memory, scratch_folder, why)) {
        frontier_free(self);
        return NULL;
    }
    return self;
}

void frontier_free(frontier *self)
{
    if (self != NULL) {
        link_tracker_close(&self->tracker);
        buffer_free(&self->url);
        free(self);
    }
}

static const char *load_url(frontier *self, uint64_t number)
{
    return visited_load_url(&self->tracker.urls, number, &self->url);
}

/* A seed that leads nowhere would otherwise make an empty crawl without a word. */
static void warn_about_seed(const frontier *self, const char *url, const page_report *report)
{
    const char *target = report->links.data;
    if (page_is_redirect(report) && !scope_contains(&self->tracker.scope, target)) {
        say("warning: %s redirects to another site; --allow %.*s goes there", url,
            (int)url_origin(target).size, target);
    } else if (report->status >= 400) {
        say("warning: %s answers %u", url, report->status);
    } else if (report->error[0] != '\0') {
        say("warning: %s: %s", url, report->error);
    }
}

static void add_row(frontier *self, site *host, uint64_t number, const page_report *report)
{
    const char *url = load_url(self, number);
    if (failure_is_set(self->why) ||
        !self->rows.take(self->rows.context, mr_string(url), report->content, self->why)) {
        return;
    }
    if (number < self->tracker.seed_count) {
        warn_about_seed(self, url, report);
    }
    crawl_counts *counts = &self->counts;
    bool succeeded = report->status / 100 == 2;
    counts->rows++;
    counts->pages += succeeded;
    counts->cut += succeeded && report->error[0] != '\0';
    counts->redirects += page_is_redirect(report);
    counts->failures += !succeeded && !page_is_redirect(report);
    counts->body_bytes += report->body_size;
    site_count_row(host, report->status);
    link_tracker_finish(&self->tracker, number, report);
}

/* For a URL that is not to be asked for. */
static void skip_url(frontier *self, site *host, uint64_t number)
{
    if (host->stage == SITE_FAILED) {
        buffer row = {0};
        if (page_describe_failure(host->error, &row, self->why)) {
            add_row(self, host, number, &(page_report){.error = "", .content = buffer_bytes(&row)});
        }
        buffer_free(&row);
        return;
    }
    if (host->stage == SITE_OPEN && number < self->tracker.seed_count) {
        say("warning: robots.txt disallows %s", load_url(self, number));
    }
    self->counts.disallowed++;
    link_tracker_finish(&self->tracker, number, NULL);
}

/* Of the sites that are ready, that whose next URL is the newest (depth first) or the oldest. */
static site *choose_site(link_tracker *tracker, uint32_t owner, double now, double *ready_at)
{
    site *best = NULL;
    size_t kept = 0;
    *ready_at = INFINITY;
    for (size_t i = 0; i < tracker->listed_count; i++) {
        site *each = &tracker->scope.sites[tracker->listed[i]];
        each->is_listed = each->waiting.first != 0;
        if (!each->is_listed) {
            continue;
        }
        tracker->listed[kept++] = tracker->listed[i];
        double time = site_ready_at(each, owner);
        *ready_at = fmin(*ready_at, time);
        if (time <= now &&
            (best == NULL || (each->waiting.first > best->waiting.first) == tracker->depth_first)) {
            best = each;
        }
    }
    tracker->listed_count = kept;
    return best;
}

/* Takes the site's next URL, and returns whether it is one to ask for. */
static bool take_url(frontier *self, site *host, uint64_t *number)
{
    visited *urls = &self->tracker.urls;
    *number = visited_pop(urls, &host->waiting);
    visit next = visited_get(urls, *number);
    const char *url = load_url(self, *number);
    if (next.state != VISIT_WAITING || failure_is_set(self->why)) {
        return false;
    }
    if (host->stage != SITE_OPEN ||
        !robots_allow(&host->rules, url + url_origin(url).size, self->why)) {
        skip_url(self, host, *number);
        return false;
    }
    next.state = VISIT_IN_FLIGHT;
    visited_set(urls, *number, &next);
    return true;
}

bool frontier_take(frontier *self, uint32_t owner, double now, fetch_request *request,
                   double *ready_at)
{
    *ready_at = INFINITY;
    for (site *host; !self->stopped && !failure_is_set(self->why) &&
                     (host = choose_site(&self->tracker, owner, now, ready_at)) != NULL;) {
        bool for_robots = host->stage == SITE_NEEDS_ROBOTS;
        uint64_t number = 0;
        if (for_robots || take_url(self, host, &number)) {
            uint64_t index = (uint64_t)(host - self->tracker.scope.sites);
            uint32_t connection = site_connect(host, owner, now, number);
            *request = (fetch_request){.request_id = index * self->config->connections + connection,
                                       .for_robots = for_robots,
                                       .url = for_robots ? host->robots_url : self->url.data,
                                       .redirected_by =
                                           for_robots ? host->robots_redirected_by : ADDRESS_NONE};
            self->in_flight++;
            return true;
        }
    }
    return false;
}

static void take_page(frontier *self, site *host, uint64_t number, const page_report *report,
                      double now)
{
    visit tried = visited_get(&self->tracker.urls, number);
    if (site_backs_off(host, report, now, &tried.retries, self->why)) {
        visited_set(&self->tracker.urls, number, &tried);
        link_tracker_requeue(&self->tracker, number);
        self->counts.retries++;
    } else {
        add_row(self, host, number, report);
    }
}

void frontier_report(frontier *self, uint32_t owner, const page_report *report, double now)
{
    if (failure_is_set(self->why)) {
        return;
    }
    const scope *known = &self->tracker.scope;
    uint64_t index = report->request_id / self->config->connections;
    site *host = index < known->count ? &known->sites[index] : NULL;
    site_connection *used =
        host != NULL ? &host->connections[report->request_id % self->config->connections] : NULL;
    if (used == NULL || !used->busy || used->owner != owner) {
        fail(self->why, "a page was reported that nobody had asked for");
        return;
    }
    used->busy = false;
    self->in_flight--;
    if (host->stage == SITE_AWAITS_ROBOTS) {
        bool in_scope = page_is_redirect(report) && scope_contains(known, report->links.data);
        site_take_robots(host, report, in_scope, now, self->why);
    } else {
        take_page(self, host, used->url, report, now);
    }
}

static void requeue(frontier *self, site *host, const site_connection *used)
{
    self->in_flight--;
    self->counts.handed_out_again++;
    if (host->stage == SITE_AWAITS_ROBOTS) {
        host->stage = SITE_NEEDS_ROBOTS;
    } else {
        link_tracker_requeue(&self->tracker, used->url);
    }
}

void frontier_lose_owner(frontier *self, uint32_t owner)
{
    for (size_t i = 0; i < self->tracker.scope.count && !failure_is_set(self->why); i++) {
        site *host = &self->tracker.scope.sites[i];
        for (uint32_t j = 0; j < self->config->connections; j++) {
            site_connection *each = &host->connections[j];
            if (each->owner == owner && each->busy) {
                requeue(self, host, each);
            }
            if (each->owner == owner) {
                *each = (site_connection){.owner = NO_OWNER};
            }
        }
    }
}

void frontier_stop(frontier *self)
{
    self->stopped = true;
}

bool frontier_is_finished(const frontier *self)
{
    const link_tracker *tracker = &self->tracker;
    uint64_t wanted = self->config->max_pages > 0 ? tracker->queued : tracker->urls.count;
    return failure_is_set(self->why) ||
           (self->in_flight == 0 &&
            (self->stopped || self->counts.rows + self->counts.disallowed == wanted));
}

crawl_counts frontier_counts(const frontier *self)
{
    crawl_counts counts = self->counts;
    counts.unvisited = self->tracker.urls.count - counts.rows - counts.disallowed;
    return counts;
}

const char *frontier_find_down_site(const frontier *self)
{
    for (size_t i = 0; i < self->tracker.seed_site_count; i++) {
        if (site_is_down(&self->tracker.scope.sites[i])) {
            return self->tracker.scope.sites[i].origin;
        }
    }
    return NULL;
}
