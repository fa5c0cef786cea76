#include "crawl/frontier.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/notes.h"
#include "crawl/trail.h"
#include "crawl/url.h"

struct frontier {
    const crawl_settings *chosen;
    trail path;
    record_sink rows;
    uint64_t in_flight;
    bool stopped;
    crawl_tally tally;
    buffer url;
    failure *why;
};

frontier *frontier_new(const crawl_settings *chosen, size_t memory, const char *scratch_folder,
                       record_sink rows, failure *why)
{
    frontier *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    *self = (frontier){.chosen = chosen, .rows = rows, .why = why};
    if (!trail_open(&self->path, chosen, memory, scratch_folder, why)) {
        frontier_free(self);
        return NULL;
    }
    return self;
}

void frontier_free(frontier *self)
{
    if (self != NULL) {
        trail_close(&self->path);
        buffer_free(&self->url);
        free(self);
    }
}

static const char *load_url(frontier *self, uint64_t number)
{
    return visited_load_url(&self->path.urls, number, &self->url);
}

/* A seed that leads nowhere would otherwise make an empty crawl without a word. */
static void warn_about_seed(const frontier *self, const char *url, const page_report *report)
{
    const char *target = report->links.data;
    if (page_is_redirect(report) && !scope_contains(&self->path.within, target)) {
        say("warning: %s redirects to another site; --allow %.*s goes there", url,
            (int)url_origin(target).size, target);
    } else if (report->status >= 400) {
        say("warning: %s answers %u", url, report->status);
    } else if (report->error[0] != '\0') {
        say("warning: %s: %s", url, report->error);
    }
}

static void add_row(frontier *self, site *home, uint64_t number, const page_report *report)
{
    const char *url = load_url(self, number);
    if (failure_is_set(self->why) ||
        !self->rows.take(self->rows.context, mr_string(url), report->content, self->why)) {
        return;
    }
    if (number < self->path.seed_count) {
        warn_about_seed(self, url, report);
    }
    crawl_tally *tally = &self->tally;
    bool succeeded = report->status / 100 == 2;
    tally->rows++;
    tally->pages += succeeded;
    tally->cut += succeeded && report->error[0] != '\0';
    tally->redirects += page_is_redirect(report);
    tally->failures += !succeeded && !page_is_redirect(report);
    tally->body_bytes += report->body_size;
    site_count_row(home, report->status);
    trail_finish(&self->path, number, report);
}

/* For a URL that is not to be asked for. */
static void pass_over(frontier *self, site *home, uint64_t number)
{
    if (home->stage == SITE_FAILED) {
        buffer row = {0};
        if (page_describe_failure(home->error, &row, self->why)) {
            add_row(self, home, number, &(page_report){.error = "", .content = buffer_bytes(&row)});
        }
        buffer_free(&row);
        return;
    }
    if (home->stage == SITE_OPEN && number < self->path.seed_count) {
        say("warning: robots.txt disallows %s", load_url(self, number));
    }
    self->tally.disallowed++;
    trail_finish(&self->path, number, NULL);
}

/* Of the sites that are ready, that whose next URL is the newest (depth first) or the oldest. */
static site *choose_site(trail *path, uint32_t owner, double now, double *ready_at)
{
    site *best = NULL;
    size_t kept = 0;
    *ready_at = INFINITY;
    for (size_t i = 0; i < path->listed_count; i++) {
        site *each = &path->within.sites[path->listed[i]];
        each->is_listed = each->waiting.first != 0;
        if (!each->is_listed) {
            continue;
        }
        path->listed[kept++] = path->listed[i];
        double time = site_ready_at(each, owner);
        *ready_at = fmin(*ready_at, time);
        if (time <= now &&
            (best == NULL || (each->waiting.first > best->waiting.first) == path->depth_first)) {
            best = each;
        }
    }
    path->listed_count = kept;
    return best;
}

/* Takes the site's next URL, and returns whether it is one to ask for. */
static bool take_url(frontier *self, site *home, uint64_t *number)
{
    visited *urls = &self->path.urls;
    *number = visited_pop(urls, &home->waiting);
    visit next = visited_get(urls, *number);
    const char *url = load_url(self, *number);
    if (next.state != VISIT_WAITING || failure_is_set(self->why)) {
        return false;
    }
    if (home->stage != SITE_OPEN ||
        !robots_allow(&home->rules, url + url_origin(url).size, self->why)) {
        pass_over(self, home, *number);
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
    for (site *home; !self->stopped && !failure_is_set(self->why) &&
                     (home = choose_site(&self->path, owner, now, ready_at)) != NULL;) {
        bool for_robots = home->stage == SITE_NEEDS_ROBOTS;
        uint64_t number = 0;
        if (for_robots || take_url(self, home, &number)) {
            uint64_t index = (uint64_t)(home - self->path.within.sites);
            uint32_t connection = site_connect(home, owner, now, number);
            *request = (fetch_request){.ticket = index * self->chosen->connections + connection,
                                       .for_robots = for_robots,
                                       .url = for_robots ? home->robots_url : self->url.data,
                                       .redirected_by =
                                           for_robots ? home->robots_redirected_by : ADDRESS_NONE};
            self->in_flight++;
            return true;
        }
    }
    return false;
}

static void take_page(frontier *self, site *home, uint64_t number, const page_report *report,
                      double now)
{
    visit tried = visited_get(&self->path.urls, number);
    if (site_backs_off(home, report, now, &tried.retries, self->why)) {
        visited_set(&self->path.urls, number, &tried);
        trail_put_back(&self->path, number);
        self->tally.retries++;
    } else {
        add_row(self, home, number, report);
    }
}

void frontier_report(frontier *self, uint32_t owner, const page_report *report, double now)
{
    if (failure_is_set(self->why)) {
        return;
    }
    const scope *within = &self->path.within;
    uint64_t index = report->ticket / self->chosen->connections;
    site *home = index < within->count ? &within->sites[index] : NULL;
    site_connection *used =
        home != NULL ? &home->connections[report->ticket % self->chosen->connections] : NULL;
    if (used == NULL || !used->busy || used->owner != owner) {
        fail(self->why, "a page was reported that nobody had asked for");
        return;
    }
    used->busy = false;
    self->in_flight--;
    if (home->stage == SITE_AWAITS_ROBOTS) {
        bool in_scope = page_is_redirect(report) && scope_contains(within, report->links.data);
        site_take_robots(home, report, in_scope, now, self->why);
    } else {
        take_page(self, home, used->url, report, now);
    }
}

static void take_back(frontier *self, site *home, const site_connection *used)
{
    self->in_flight--;
    self->tally.handed_out_again++;
    if (home->stage == SITE_AWAITS_ROBOTS) {
        home->stage = SITE_NEEDS_ROBOTS;
    } else {
        trail_put_back(&self->path, used->url);
    }
}

void frontier_lose_owner(frontier *self, uint32_t owner)
{
    for (size_t i = 0; i < self->path.within.count && !failure_is_set(self->why); i++) {
        site *home = &self->path.within.sites[i];
        for (uint32_t j = 0; j < self->chosen->connections; j++) {
            site_connection *each = &home->connections[j];
            if (each->owner == owner && each->busy) {
                take_back(self, home, each);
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
    const trail *path = &self->path;
    uint64_t wanted = self->chosen->max_pages > 0 ? path->queued : path->urls.count;
    return failure_is_set(self->why) ||
           (self->in_flight == 0 &&
            (self->stopped || self->tally.rows + self->tally.disallowed == wanted));
}

crawl_tally frontier_tally(const frontier *self)
{
    crawl_tally tally = self->tally;
    tally.unvisited = self->path.urls.count - tally.rows - tally.disallowed;
    return tally;
}

const char *frontier_find_down_site(const frontier *self)
{
    for (size_t i = 0; i < self->path.seed_site_count; i++) {
        if (site_is_down(&self->path.within.sites[i])) {
            return self->path.within.sites[i].origin;
        }
    }
    return NULL;
}
