#include "apps/crawl/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <strings.h>

#include "apps/crawl/percent.h"

#ifndef CURLU_PUNYCODE
#define CURLU_PUNYCODE 0 /* before libcurl 7.88, international host names are left out */
#endif

/* What browsers forgive: white space around a link, line ends in it, and \ for /. */
static void clean_link(mr_bytes link, buffer *out)
{
    bool in_query = false;
    while (link.size > 0 && (unsigned char)link.data[link.size - 1] <= ' ') {
        link.size--;
    }
    for (size_t i = 0; i < link.size && link.data[i] != '#'; i++) {
        char byte = link.data[i];
        in_query |= byte == '?';
        bool leads = out->size == 0 && (unsigned char)byte <= ' ';
        if (!leads && byte != '\t' && byte != '\n' && byte != '\r') {
            buffer_append(out, byte == '\\' && !in_query ? "/" : &byte, 1);
        }
    }
}

/* Escapes come first, since %2E%2E is a dot segment too. */
static void normalise(mr_bytes link, buffer *out)
{
    buffer cleaned = {0};
    clean_link(link, &cleaned);
    mr_bytes all = buffer_bytes(&cleaned);
    const char *query = memchr(all.data, '?', all.size);
    size_t before_query = query != NULL ? (size_t)(query - all.data) : all.size;
    percent_normalise(mr_bytes_of(all.data, before_query), out);
    percent_protect(mr_bytes_of(all.data + before_query, all.size - before_query), out);
    buffer_append(out, "", 1);
    out->failed |= cleaned.failed;
    buffer_free(&cleaned);
}

static bool has_scheme(const char *link)
{
    const char *end = link;
    while (isalnum((unsigned char)*end) || *end == '+' || *end == '-' || *end == '.') {
        end++;
    }
    return isalpha((unsigned char)*link) && *end == ':';
}

static bool is_web_url(const char *link)
{
    return strncasecmp(link, "http://", 7) == 0 || strncasecmp(link, "https://", 8) == 0;
}

/* libcurl also blames memory for a host name that it cannot convert. */
static bool succeeded(CURLUcode code, buffer *url)
{
    url->failed |= code == CURLUE_OUT_OF_MEMORY && errno == ENOMEM;
    return code == CURLUE_OK;
}

/* Returns whether the URL has this part. */
static bool append_part(CURLU *parsed, CURLUPart which, unsigned flags, const char *before,
                        buffer *url)
{
    char *part = NULL;
    bool present = succeeded(curl_url_get(parsed, which, &part, flags), url) && part[0] != '\0';
    if (present) {
        buffer_printf(url, "%s%s", before, part);
    }
    curl_free(part);
    return present;
}

/* libcurl reads an international name in the thread's locale. Ours are in UTF-8, and escaped. */
static bool append_host(CURLU *parsed, bool has_escapes, buffer *url)
{
    locale_t utf8 = has_escapes ? newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0) : (locale_t)0;
    locale_t before = uselocale(utf8);
    bool ok = append_part(parsed, CURLUPART_HOST, CURLU_PUNYCODE, "://", url);
    if (utf8 != (locale_t)0) {
        uselocale(before);
        freelocale(utf8);
    }
    return ok;
}

static bool append_origin(CURLU *parsed, mr_bytes origin, buffer *url)
{
    if (!append_part(parsed, CURLUPART_SCHEME, 0, "", url) ||
        !append_host(parsed, memchr(origin.data, '%', origin.size) != NULL, url) || url->failed) {
        return false;
    }
    for (size_t i = 0; i < url->size; i++) {
        unsigned char byte = (unsigned char)url->data[i];
        if (byte > '~' || (!isalnum(byte) && strchr("-._:/[]", byte) == NULL)) {
            return false;
        }
        url->data[i] = (char)tolower(byte);
    }
    append_part(parsed, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT, ":", url);
    return true;
}

/* How much of `base` goes before a link without a host (RFC 3986, 5.2.2). libcurl's own way of
 * joining them differs from one version to the next. */
static size_t inherited_size(const char *base, const char *link)
{
    size_t before_query = strcspn(base, "?");
    switch (link[0]) {
    case '\0':
        return strlen(base);
    case '?':
        return before_query;
    case '/':
        return url_origin(base).size;
    default:
        return (size_t)((const char *)memrchr(base, '/', before_query) + 1 - base);
    }
}

static bool append_canonical(const char *absolute, buffer *url)
{
    errno = 0;
    CURLU *parsed = curl_url();
    url->failed |= parsed == NULL;
    bool ok = parsed != NULL && succeeded(curl_url_set(parsed, CURLUPART_URL, absolute, 0), url) &&
              append_origin(parsed, url_origin(absolute), url) &&
              append_part(parsed, CURLUPART_PATH, 0, "", url);
    if (ok) {
        append_part(parsed, CURLUPART_QUERY, 0, "?", url);
    }
    curl_url_cleanup(parsed);
    return ok;
}

/* Browsers take "http:a" on an http page for "a", and any slashes before a host for two. */
static void join(const char *base, const char *link, buffer *out)
{
    const char *scheme = has_scheme(link) ? link : base;
    size_t scheme_size = strcspn(scheme, ":") + 1;
    const char *rest = scheme == link ? link + scheme_size : link;
    if (strncasecmp(scheme, base, scheme_size) == 0 && strncmp(rest, "//", 2) != 0) {
        buffer_append(out, base, inherited_size(base, rest));
    } else {
        buffer_append(out, scheme, scheme_size);
        buffer_append(out, "//", 2);
        rest += strspn(rest, "/");
    }
    buffer_append(out, rest, strlen(rest) + 1);
}

bool url_resolve(const char *base, mr_bytes link, buffer *url)
{
    buffer normalised = {0};
    buffer whole = {0};
    normalise(link, &normalised);
    if (!normalised.failed && base != NULL) {
        join(base, normalised.data, &whole);
    } else {
        buffer_append(&whole, normalised.data, normalised.size);
    }
    url->size = 0;
    url->failed |= normalised.failed || whole.failed;
    bool ok = !url->failed && is_web_url(whole.data) && append_canonical(whole.data, url);
    buffer_free(&normalised);
    buffer_free(&whole);
    return ok && !url->failed && url->size <= URL_MOST_SIZE;
}

static const char *host_of(const char *url)
{
    const char *mark = strstr(url, "://");
    return mark != NULL ? mark + 3 : url;
}

bool url_has_credentials(const char *typed)
{
    const char *host = host_of(typed);
    host += strspn(host, "/\\");
    return host[strcspn(host, "@/?#")] == '@';
}

mr_bytes url_origin(const char *url)
{
    const char *host = host_of(url);
    return mr_bytes_of(url, (size_t)(host - url) + strcspn(host, "/"));
}

bool origin_pattern_is_valid(const char *pattern)
{
    const char *host = host_of(pattern);
    const char *rest = host + strcspn(host, "/?#@ ");
    bool has_known_scheme = is_web_url(pattern) || strncmp(pattern, "*://", 4) == 0;
    return strcmp(pattern, "*") == 0 ||
           (has_known_scheme && rest > host && strlen(pattern) < URL_MOST_SIZE / 2 &&
            (rest[0] == '\0' || strcmp(rest, "/") == 0));
}

bool origin_pattern_matches(const char *pattern, const char *origin)
{
    char glob[URL_MOST_SIZE + 1];
    size_t size = 0;
    mr_bytes wanted = url_origin(pattern);
    for (size_t i = 0; i < wanted.size; i++) {
        if (wanted.data[i] == '[') { /* of an IPv6 address */
            glob[size++] = '\\';
        }
        glob[size++] = (char)tolower((unsigned char)wanted.data[i]);
    }
    glob[size] = '\0';
    const char *usual_port = strncmp(origin, "https:", 6) == 0 ? ":443" : ":80";
    char with_port[URL_MOST_SIZE + 8];
    snprintf(with_port, sizeof with_port, "%s%s", origin, usual_port);
    const char *colon = strrchr(host_of(origin), ':');
    bool has_port = colon != NULL && strchr(colon, ']') == NULL;
    return fnmatch(glob, origin, 0) == 0 || (!has_port && fnmatch(glob, with_port, 0) == 0);
}
