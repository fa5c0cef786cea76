#include "apps/crawl/fetcher.h"

#include <curl/curl.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include "apps/crawl/robots.h"
#include "base/array.h"
#include "base/quantity.h"

enum {
    MOST_HEADER_BYTES = 256 * 1024,
    /* Reading this much of an unwanted body costs less than a new connection. */
    MOST_IGNORED_BYTES = 64 * 1024,
    SPARE_CONNECTIONS = 2,
    FILES_FOR_A_TRANSFER = 8,
    OTHER_FILES = 64
};

typedef struct transfer {
    fetch_reply reply; /* first, since freeing the reply frees it all */
    CURL *easy;
    LIST_ENTRY(transfer) link;
    size_t body_limit;
    size_t header_bytes;
    size_t ignored_bytes;
    bool is_compressed;
    bool has_false_encoding; /* a Content-Encoding that names no compression */
    bool is_repeated;
    bool was_blocked;
    char detail[CURL_ERROR_SIZE];
    char url[];
} transfer;

struct fetcher {
    const crawl_settings *config;
    CURLM *multi;
    LIST_HEAD(, transfer) running;
};

/* Or a socket that cannot be opened would pass for a server's failure. */
static bool raise_file_limit(uint32_t transfers, failure *why)
{
    rlim_t needed = (rlim_t)transfers * FILES_FOR_A_TRANSFER + OTHER_FILES;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) {
        return true;
    }
    limit.rlim_cur = needed;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           refuse(why, "%u transfers need %llu open files: raise ulimit -n, or lower --transfers",
                  transfers, (unsigned long long)needed);
}

bool fetcher_start_library(const crawl_settings *config, failure *why)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    return (code == CURLE_OK || fail(why, "cannot start libcurl: %s", curl_easy_strerror(code))) &&
           raise_file_limit(config->transfers, why);
}

void fetcher_end_library(void)
{
    curl_global_cleanup();
}

static bool check_multi(CURLMcode code, failure *why)
{
    return code == CURLM_OK || fail(why, "libcurl failed: %s", curl_multi_strerror(code));
}

fetcher *fetcher_new(const crawl_settings *config, uint32_t transfers, failure *why)
{
    fetcher *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->config = config;
    self->multi = curl_multi_init();
    long kept = (long)transfers + SPARE_CONNECTIONS;
    if ((self->multi == NULL && !fail(why, "cannot start libcurl")) ||
        !check_multi(curl_multi_setopt(self->multi, CURLMOPT_MAXCONNECTS, kept), why)) {
        fetcher_free(self);
        return NULL;
    }
    return self;
}

static void detach(fetcher *self, transfer *ended)
{
    LIST_REMOVE(ended, link);
    curl_multi_remove_handle(self->multi, ended->easy);
    curl_easy_cleanup(ended->easy);
}

void fetcher_free(fetcher *self)
{
    if (self == NULL) {
        return;
    }
    for (transfer *abandoned = LIST_FIRST(&self->running), *next; abandoned != NULL;
         abandoned = next) {
        next = LIST_NEXT(abandoned, link);
        detach(self, abandoned);
        fetch_reply_free(&abandoned->reply);
    }
    curl_multi_cleanup(self->multi);
    free(self);
}

void fetch_reply_free(fetch_reply *reply)
{
    if (reply != NULL) {
        buffer_free(&reply->location);
        buffer_free(&reply->refresh);
        buffer_free(&reply->body);
        free(reply);
    }
}

/* Seconds, or a date. */
static double parse_retry_after(mr_bytes value)
{
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)value.size, value.data);
    double seconds = 0;
    if (quantity_parse_double(text, &seconds)) {
        return seconds;
    }
    time_t date = curl_getdate(text, NULL);
    return date >= 0 ? fmax(0, difftime(date, time(NULL))) : -1;
}

static bool header_value(mr_bytes line, const char *name, mr_bytes *value)
{
    size_t start = strlen(name);
    if (line.size < start || strncasecmp(line.data, name, start) != 0) {
        return false;
    }
    while (start < line.size && (unsigned char)line.data[start] <= ' ') {
        start++;
    }
    while (line.size > start && (unsigned char)line.data[line.size - 1] <= ' ') {
        line.size--;
    }
    *value = mr_bytes_of(line.data + start, line.size - start);
    return true;
}

static body_kind kind_of(const fetch_reply *reply)
{
    const char *type = reply->content_type;
    if (reply->status / 100 != 2) {
        return BODY_IGNORED;
    }
    if (strncasecmp(type, "text/html", 9) == 0) {
        return BODY_HTML;
    }
    if (strncasecmp(type, "application/xhtml+xml", 21) == 0) {
        return BODY_XHTML;
    }
    if (reply->request.for_robots || strncasecmp(type, "text/", 5) == 0) {
        return BODY_TEXT;
    }
    return type[0] == '\0' ? BODY_UNDECLARED : BODY_IGNORED;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *peer)
{
    (void)purpose;
    transfer *self = context;
    if (!address_may_follow(self->reply.request.redirected_by, address_classify(&peer->addr))) {
        self->was_blocked = true;
        return CURL_SOCKET_BAD;
    }
    /* By SOCK_CLOEXEC the socket keeper tells these from MPI's, and lets a dead rank's end. */
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}

/* Servers put "UTF-8" and the like there. Browsers ignore that, but libcurl fails. */
static void check_content_encoding(transfer *self, mr_bytes value)
{
    static const char *const compressions[] = {"gzip", "deflate", "br", "zstd", "compress"};
    char text[256];
    snprintf(text, sizeof text, "%.*s", (int)value.size, value.data);
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        self->is_compressed |= strcasestr(text, compressions[i]) != NULL;
    }
    self->has_false_encoding = !self->is_compressed;
}

static void end_headers(transfer *self, uint32_t status)
{
    const char *address = NULL;
    curl_easy_getinfo(self->easy, CURLINFO_PRIMARY_IP, &address);
    self->reply.server = address_classify_text(address != NULL ? address : "");
    self->reply.status = status;
    self->reply.kind = kind_of(&self->reply);
    if (self->has_false_encoding) {
        curl_easy_setopt(self->easy, CURLOPT_HTTP_CONTENT_DECODING, 0L);
    }
}

static size_t on_header(char *data, size_t one, size_t size, void *context)
{
    transfer *self = context;
    fetch_reply *reply = &self->reply;
    mr_bytes line = mr_bytes_of(data, one * size);
    mr_bytes value;
    long status = 0;
    if (reply->status != 0) {
        /* A trailer, which is ignored. */
    } else if (header_value(line, "location:", &value)) {
        buffer_clear(&reply->location);
        buffer_append(&reply->location, value.data, value.size);
    } else if (header_value(line, "refresh:", &value)) {
        buffer_clear(&reply->refresh);
        buffer_printf(&reply->refresh, "%.*s", (int)value.size, value.data);
    } else if (header_value(line, "content-encoding:", &value)) {
        check_content_encoding(self, value);
    } else if (header_value(line, "retry-after:", &value)) {
        reply->retry_after = parse_retry_after(value);
    } else if (header_value(line, "content-type:", &value)) {
        snprintf(reply->content_type, sizeof reply->content_type, "%.*s", (int)value.size,
                 value.data);
    } else if (header_value(line, "", &value) && value.size == 0 &&
               curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK &&
               status >= 200) {
        end_headers(self, (uint32_t)status);
    }
    self->header_bytes += line.size;
    return self->header_bytes <= MOST_HEADER_BYTES ? line.size : 0;
}

/* It gets the bytes once they are unpacked, so the limit holds however well they were packed. */
static size_t on_body(char *data, size_t one, size_t count, void *context)
{
    transfer *self = context;
    fetch_reply *reply = &self->reply;
    size_t size = one * count;
    if (reply->kind == BODY_IGNORED) {
        self->ignored_bytes += size;
        return self->ignored_bytes <= MOST_IGNORED_BYTES ? size : 0;
    }
    size_t kept = min_u64(size, self->body_limit - reply->body.size);
    buffer_append(&reply->body, data, kept);
    reply->is_too_large |= kept < size;
    return reply->is_too_large || reply->body.failed ? 0 : size;
}

static bool configure(transfer *self, const crawl_settings *config)
{
    CURL *easy = self->easy;
    long is_out_of_scope = self->reply.request.redirected_by != ADDRESS_NONE;
    return
#if LIBCURL_VERSION_NUM >= 0x075500
        !curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") &&
#else
        !curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS)) &&
#endif
        !curl_easy_setopt(easy, CURLOPT_URL, self->reply.request.url) &&
        !curl_easy_setopt(easy, CURLOPT_USERAGENT, config->user_agent) &&
        !curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "") &&
        !curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)ceil(config->timeout * 1000)) &&
        !curl_easy_setopt(easy, CURLOPT_PRIVATE, self) &&
        !curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) &&
        !curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 128 * 1024L) &&
        !curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L) &&
        !curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->detail) &&
        !curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket) &&
        !curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, self) &&
        !curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, is_out_of_scope) &&
        !curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, is_out_of_scope) &&
        !curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header) &&
        !curl_easy_setopt(easy, CURLOPT_HEADERDATA, self) &&
        !curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body) &&
        !curl_easy_setopt(easy, CURLOPT_WRITEDATA, self) &&
        (config->ca_file == NULL || !curl_easy_setopt(easy, CURLOPT_CAINFO, config->ca_file));
}

bool fetcher_begin(fetcher *self, const fetch_request *request, failure *why)
{
    size_t url_size = strlen(request->url) + 1;
    transfer *begun = array_new(1, sizeof *begun + url_size, why);
    if (begun == NULL) {
        return false;
    }
    memcpy(begun->url, request->url, url_size);
    begun->reply.request = *request;
    begun->reply.request.url = begun->url;
    begun->reply.retry_after = -1;
    begun->body_limit = request->for_robots ? ROBOTS_MOST_SIZE : self->config->max_body;
    begun->easy = curl_easy_init();
    LIST_INSERT_HEAD(&self->running, begun, link);
    return ((begun->easy != NULL && configure(begun, self->config)) ||
            fail(why, "libcurl cannot prepare a request for %s", request->url)) &&
           check_multi(curl_multi_add_handle(self->multi, begun->easy), why);
}

/* libcurl's details hold timings, which would make equal crawls differ. */
static void describe_error(transfer *ended, CURLcode code)
{
    fetch_reply *reply = &ended->reply;
    const char *error = curl_easy_strerror(code);
    if (reply->is_too_large) {
        error = "larger than --max-body";
    } else if (ended->header_bytes > MOST_HEADER_BYTES || code == CURLE_OUT_OF_MEMORY) {
        error = "the headers are too large"; /* libcurl calls one long line a lack of memory */
    } else if (reply->status != 0 && (code == CURLE_OK || reply->kind == BODY_IGNORED)) {
        error = "";
    } else if (code == CURLE_OK) {
        error = "the answer ended within its headers";
    } else if (code == CURLE_COULDNT_CONNECT && ended->was_blocked) {
        error = "it is at a private address, which needs --allow";
    } else if (code == CURLE_OPERATION_TIMEDOUT) {
        error = "slower than --timeout";
    } else if (code == CURLE_PEER_FAILED_VERIFICATION && ended->detail[0] != '\0') {
        error = ended->detail;
    }
    snprintf(reply->error, sizeof reply->error, "%s", error);
}

/* libcurl 8 chooses its decoder before it passes on the header, so it needs a second request. */
static void repeat_undecoded(fetcher *self, transfer *ended, failure *why)
{
    ended->is_repeated = true;
    ended->reply.status = 0;
    if (check_multi(curl_multi_remove_handle(self->multi, ended->easy), why) &&
        (curl_easy_setopt(ended->easy, CURLOPT_ACCEPT_ENCODING, NULL) == CURLE_OK ||
         fail(why, "libcurl cannot prepare a request for %s", ended->url))) {
        check_multi(curl_multi_add_handle(self->multi, ended->easy), why);
    }
}

static fetch_reply *take_finished(fetcher *self, failure *why)
{
    int left = 0;
    const CURLMsg *message = curl_multi_info_read(self->multi, &left);
    void *context = NULL;
    if (message == NULL ||
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context) != CURLE_OK) {
        return NULL;
    }
    transfer *ended = context;
    CURLcode code = message->data.result;
    if (code == CURLE_BAD_CONTENT_ENCODING && ended->has_false_encoding && !ended->is_repeated) {
        repeat_undecoded(self, ended, why);
        return NULL;
    }
    describe_error(ended, code);
    detach(self, ended);
    if (buffer_check(&ended->reply.body, why) && buffer_check(&ended->reply.location, why) &&
        buffer_check(&ended->reply.refresh, why) &&
        (code != CURLE_SSL_CACERT_BADFILE ||
         refuse(why, "cannot read the certificate authorities: %s", ended->detail))) {
        return &ended->reply;
    }
    fetch_reply_free(&ended->reply);
    return NULL;
}

fetch_reply *fetcher_next(fetcher *self, double seconds, failure *why)
{
    int running = 0;
    fetch_reply *reply = take_finished(self, why);
    if (reply == NULL && !failure_is_set(why) &&
        check_multi(curl_multi_poll(self->multi, NULL, 0, (int)ceil(seconds * 1000), NULL), why) &&
        check_multi(curl_multi_perform(self->multi, &running), why)) {
        reply = take_finished(self, why);
    }
    return reply;
}
