#include "apps/crawl/settings.h"

#include "apps/crawl/robots.h"
#include "apps/crawl/url.h"
#include "base/array.h"
#include "job/machine.h"
#include "job/settings.h"

#define YEAR_SECONDS (365 * 86400.0)

enum {
    MOST_TRANSFERS = 1024
};

bool crawl_declare_options(options *all, failure *why)
{
    static const option_spec specs[] = {
        {"mode", 0, "MODE", "serial, threads (the default) or ranks (the default with --ranks)"},
        {"allow", 0, "ORIGIN", "Also crawl this site, as in 'https://*.example.org'; may repeat"},
        {"max-depth", 0, "N", "Go at most N links from a seed"},
        {"max-pages", 0, "N", "Fetch only the first N URLs, breadth first"},
        {"max-time", 0, "SECONDS", "Start no request after this long, and keep what there is"},
        {"max-body", 0, "SIZE", "Cut a page at this size, once unpacked (default 8M)"},
        {"timeout", 0, "SECONDS", "Cut a request after this long (default 30)"},
        {"delay", 0, "SECONDS", "Time between requests to one site (default 0.1)"},
        {"connections", 0, "N", "Connections to one site, from all ranks together (default 4)"},
        {"transfers", 0, "N", "Threads, or requests of one rank (default 16, or --connections)"},
        {"max-wait", 0, "SECONDS", "Give up a site that asks for a longer pause (default 300)"},
        {"user-agent", 0, "TEXT", "The crawler's name; robots.txt is read for its first word"},
        {"ca-file", 0, "FILE", "Check certificates against these authorities, in PEM"},
        {"memory", 0, "SIZE", "Cap for rows and URLs, beyond which they spill (default 128M)"},
        {"scratch", 0, "DIR", "Where they spill"},
        {"worker-timeout", 0, "SECONDS", "Silence after which a rank is lost (default 30)"},
        {"stats", 0, "FILE", "Write the crawl's figures as JSON"},
        {"quiet", 0, NULL, "Show no progress"},
    };
    return options_declare(all, specs, COUNT_OF(specs), why) && settings_declare_ranks(all, why) &&
           output_declare_options(all, why);
}

static bool check_seeds(const string_list *seeds, failure *why)
{
    buffer url = {0};
    bool ok = seeds->count > 0 || refuse(why, "name a URL to start from (see --help)");
    for (size_t i = 0; ok && i < seeds->count; i++) {
        const char *seed = seeds->items[i];
        if (url_has_credentials(seed)) {
            ok = refuse(why, "a seed may not hold a user or password: the result would record it");
        } else if (!url_resolve(NULL, mr_string(seed), &url)) {
            ok = buffer_check(&url, why) &&
                 refuse(why, "\"%s\" is not a URL that begins with http:// or https://", seed);
        }
    }
    buffer_free(&url);
    return ok;
}

static bool check_patterns(const string_list *patterns, failure *why)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (!origin_pattern_is_valid(patterns->items[i])) {
            return refuse(why,
                          "--allow takes a scheme, a host and perhaps a port, as in"
                          " https://example.org, not \"%s\"",
                          patterns->items[i]);
        }
    }
    return true;
}

static bool read_user_agent(const options *given, crawl_settings *config, failure *why)
{
    const char *name = options_get(given, "user-agent");
    config->user_agent = name != NULL ? name : "millrace/" MILLRACE_VERSION;
    for (const char *at = config->user_agent; *at != '\0'; at++) {
        if (*at < ' ' || *at > '~') {
            return refuse(why, "--user-agent may hold only printable ASCII characters");
        }
    }
    return robots_product_token(mr_string(config->user_agent)).size > 0 ||
           refuse(why, "--user-agent must begin with a name, by which robots.txt can address it");
}

static bool read_counts(const options *given, crawl_settings *config, failure *why)
{
    int64_t connections = 4;
    int64_t transfers = 0;
    int64_t pages = 0;
    int64_t body = 8 * MIB;
    int64_t memory = 128 * MIB;
    bool ok = options_get_int(given, "connections", 1, MOST_TRANSFERS, &connections, why) &&
              options_get_int(given, "transfers", 1, MOST_TRANSFERS, &transfers, why) &&
              options_get_int(given, "max-depth", 0, INT32_MAX, &config->max_depth, why) &&
              options_get_int(given, "max-pages", 1, INT64_MAX, &pages, why) &&
              options_get_int(given, "max-body", 1, 128 * MIB, &body, why) &&
              options_get_int(given, "memory", LEAST_MEMORY, INT64_MAX, &memory, why);
    config->connections = (uint32_t)connections;
    config->transfers =
        transfers > 0 ? (uint32_t)transfers : (uint32_t)max_u64(16, config->connections);
    config->max_pages = (uint64_t)pages;
    config->max_body = (size_t)body;
    config->memory = (size_t)memory;
    return ok;
}

static bool read_times(const options *given, crawl_settings *config, failure *why)
{
    return options_get_double(given, "delay", 0, 86400, &config->delay, why) &&
           options_get_double(given, "max-wait", 0, YEAR_SECONDS, &config->max_wait, why) &&
           options_get_double(given, "max-time", 0.001, YEAR_SECONDS, &config->max_time, why) &&
           options_get_double(given, "timeout", 0.001, 86400, &config->timeout, why) &&
           settings_read_worker_timeout(given, &config->worker_timeout, why);
}

bool crawl_read_settings(const options *given, crawl_mode usual_mode, crawl_settings *config,
                         failure *why)
{
    static const char *const mode_names[] = {"serial", "threads", "ranks", NULL};
    *config = (crawl_settings){.given = given,
                               .allowed = &options_find(given, "allow")->values,
                               .ca_file = options_get(given, "ca-file"),
                               .delay = 0.1,
                               .max_wait = 300,
                               .max_depth = -1,
                               .timeout = 30,
                               .scratch = options_get(given, "scratch"),
                               .stats = options_get(given, "stats"),
                               .quiet = options_get(given, "quiet") != NULL};
    int mode = (int)usual_mode;
    bool ok = options_get_choice(given, "mode", mode_names, &mode, why) &&
              output_from_options(given, &config->output, why) && read_counts(given, config, why) &&
              read_times(given, config, why) && read_user_agent(given, config, why) &&
              check_patterns(config->allowed, why) && check_seeds(&given->operands, why);
    config->mode = (crawl_mode)mode;
    if (config->mode == CRAWL_SERIAL) {
        config->transfers = 1;
    }
    return ok;
}
