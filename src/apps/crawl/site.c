#include "apps/crawl/site.h"

#include <math.h>
#include <stdlib.h>

#include "apps/crawl/url.h"
#include "base/array.h"
#include "base/notes.h"

enum {
    MOST_ROBOTS_REDIRECTS = 5,
    MOST_RETRIES = 3,
    TOO_MANY_REQUESTS = 429,
    SERVICE_UNAVAILABLE = 503
};

bool site_init(site *self, mr_bytes origin, const crawl_settings *config, failure *why)
{
    *self = (site){
        .config = config,
        .origin = string_format(why, "%.*s", (int)origin.size, origin.data),
        .robots_url = string_format(why, "%.*s/robots.txt", (int)origin.size, origin.data),
        .last_start = -INFINITY,
        .connections = array_new(config->connections, sizeof(site_connection), why),
    };
    for (uint32_t i = 0; self->connections != NULL && i < config->connections; i++) {
        self->connections[i].owner = NO_OWNER;
    }
    return self->origin != NULL && self->robots_url != NULL && self->connections != NULL;
}

void site_free(site *self)
{
    free(self->origin);
    free(self->error);
    free(self->robots_url);
    free(self->connections);
    robots_free(&self->rules);
}

/* One that the owner has open, or else one that nobody has; or NULL. */
static site_connection *find_connection(const site *self, uint32_t owner)
{
    site_connection *unused = NULL;
    for (uint32_t i = 0; i < self->config->connections; i++) {
        site_connection *each = &self->connections[i];
        if (each->owner == owner && !each->busy) {
            return each;
        }
        unused = each->owner == NO_OWNER ? each : unused;
    }
    return unused;
}

double site_ready_at(const site *self, uint32_t owner)
{
    if (self->stage == SITE_FORBIDDEN || self->stage == SITE_FAILED) {
        return -INFINITY;
    }
    if (self->stage == SITE_AWAITS_ROBOTS || find_connection(self, owner) == NULL) {
        return INFINITY;
    }
    double delay = fmax(self->config->delay, self->rules.crawl_delay);
    return fmax(self->last_start + delay, self->paused_until);
}

uint32_t site_connect(site *self, uint32_t owner, double now, uint64_t url)
{
    site_connection *used = find_connection(self, owner);
    *used = (site_connection){owner, true, url};
    self->last_start = now;
    if (self->stage == SITE_NEEDS_ROBOTS) {
        self->stage = SITE_AWAITS_ROBOTS;
    }
    return (uint32_t)(used - self->connections);
}

/* It takes over `error`, which is NULL for want of memory. */
static void give_up(site *self, site_stage stage, char *error)
{
    free(self->error);
    self->error = error;
    if (error != NULL && self->stage != stage) {
        say("warning: leaving out %s: %s", self->origin, error);
    }
    self->stage = stage;
}

static bool can_wait(site *self, double seconds, failure *why)
{
    if (seconds > self->config->max_wait) {
        give_up(self, SITE_FAILED,
                string_copy("the site asks for a longer pause than --max-wait", why));
        return false;
    }
    return true;
}

bool site_backs_off(site *self, const page_report *report, double now, uint8_t *retries,
                    failure *why)
{
    bool says_when = report->retry_after >= 0;
    if (report->status != TOO_MANY_REQUESTS &&
        (report->status != SERVICE_UNAVAILABLE || !says_when)) {
        return false;
    }
    double pause = says_when ? report->retry_after : fmin(1 << *retries, self->config->max_wait);
    self->paused_until = fmax(self->paused_until, now + pause);
    return can_wait(self, pause, why) && self->stage != SITE_FAILED && (*retries)++ < MOST_RETRIES;
}

static void follow_robots(site *self, const page_report *report, bool in_scope, failure *why)
{
    if (self->robots_redirects++ == MOST_ROBOTS_REDIRECTS) {
        self->stage = SITE_OPEN; /* as if there were none: RFC 9309, 2.3.1.2 */
    } else {
        free(self->robots_url);
        self->robots_url = string_copy(report->links.data, why);
        self->robots_redirected_by = in_scope ? ADDRESS_NONE : report->server;
        self->stage = SITE_NEEDS_ROBOTS;
    }
}

bool site_take_robots(site *self, const page_report *report, bool in_scope, double now,
                      failure *why)
{
    uint32_t status = report->status;
    bool moved = self->robots_redirects > 0;
    if (site_backs_off(self, report, now, &self->robots_retries, why)) {
        self->stage = SITE_NEEDS_ROBOTS;
    } else if (self->stage == SITE_FAILED) {
        /* It asked for too long a pause. */
    } else if (report->error[0] != '\0') {
        give_up(self, SITE_FAILED,
                string_format(why, "cannot read robots.txt%s%s: %s", moved ? " at " : "",
                              moved ? self->robots_url : "", report->error));
    } else if (page_is_redirect(report)) {
        follow_robots(self, report, in_scope, why);
    } else if (status >= 500 || status == TOO_MANY_REQUESTS) {
        give_up(self, SITE_FORBIDDEN,
                string_format(why, "its robots.txt answers %u, which allows nothing", status));
    } else if (robots_parse(report->content, self->config->user_agent, &self->rules, why) &&
               can_wait(self, self->rules.crawl_delay, why)) {
        self->stage = SITE_OPEN;
    }
    return !failure_is_set(why);
}

void site_count_row(site *self, uint32_t status)
{
    bool is_unavailable = status == 0 || status == TOO_MANY_REQUESTS || status >= 500;
    self->unavailable += is_unavailable;
    self->pages += status / 100 == 2;
}

bool site_is_down(const site *self)
{
    return self->stage == SITE_FORBIDDEN || self->unavailable > self->pages;
}
