#include "apps/crawl/page.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>

#include <millrace/words.h>

#include "apps/crawl/charset.h"
#include "apps/crawl/html.h"
#include "apps/crawl/url.h"
#include "base/array.h"
#include "base/quantity.h"
#include "result/json_row.h"

typedef struct page {
    uint32_t status;
    const char *error;
    charset encoding;
    html_content content;
    buffer links;
} page;

/* False if the set has it already. */
static bool add_to_set(json_t *set, mr_bytes member, bool *failed)
{
    if (json_object_getn(set, member.data, member.size) != NULL) {
        return false;
    }
    *failed |= json_object_setn_new_nocheck(set, member.data, member.size, json_null()) != 0;
    return !*failed;
}

/* Short links under a long base can make far more bytes than the page had, hence `limit`. */
static void resolve_links(page *self, const char *url, size_t limit)
{
    const html_content *content = &self->content;
    buffer base = {0};
    buffer target = {0};
    buffer encoded = {0};
    if (content->base.size > 0 && url_resolve(url, mr_string(content->base.data), &base)) {
        url = base.data;
    }
    json_t *written = json_object();
    json_t *resolved = json_object();
    bool failed = false;
    for (size_t at = 0; at < content->links.size; at += strlen(content->links.data + at) + 1) {
        const char *href = content->links.data + at;
        /* Most links of a long page differ only in their fragments, and resolving is slow. */
        mr_bytes up_to_fragment = mr_bytes_of(href, strcspn(href, "#"));
        if (!add_to_set(written, up_to_fragment, &failed) ||
            !url_resolve(url, charset_encode_query(&self->encoding, href, &encoded), &target) ||
            !add_to_set(resolved, buffer_bytes(&target), &failed)) {
            continue;
        }
        if (self->links.size + target.size > limit) {
            self->error = "its links are larger than --max-body";
            break;
        }
        buffer_append(&self->links, target.data, target.size + 1);
    }
    self->links.failed |= failed || base.failed || target.failed || encoded.failed;
    json_decref(written);
    json_decref(resolved);
    buffer_free(&base);
    buffer_free(&target);
    buffer_free(&encoded);
}

static body_kind guess_kind(mr_bytes body)
{
    mr_bytes head = mr_bytes_of(body.data, min_u64(body.size, KIB));
    if (memchr(head.data, '\0', head.size) != NULL) {
        return BODY_IGNORED;
    }
    for (size_t i = 0; i < head.size; i++) {
        if (isgraph((unsigned char)head.data[i])) {
            return head.data[i] == '<' ? BODY_HTML : BODY_TEXT;
        }
    }
    return BODY_TEXT;
}

static bool read_body(page *self, const fetch_reply *reply, const crawl_settings *config,
                      failure *why)
{
    mr_bytes body = buffer_bytes(&reply->body);
    body_kind kind = reply->kind == BODY_UNDECLARED ? guess_kind(body) : reply->kind;
    if (kind == BODY_TEXT) {
        charset_decode(body, reply->content_type, false, &self->content.text);
    }
    bool ok = buffer_check(&self->content.text, why);
    if (kind == BODY_HTML || kind == BODY_XHTML) {
        buffer decoded = {0};
        self->encoding = charset_decode(body, reply->content_type, true, &decoded);
        ok = buffer_check(&decoded, why) && html_parse(buffer_bytes(&decoded), kind == BODY_XHTML,
                                                       config->timeout, &self->content, why);
        buffer_free(&decoded);
    }
    if (self->content.error != NULL) {
        self->error = self->content.error;
    }
    if (reply->status / 100 == 2 && reply->refresh.size > 0) {
        html_add_refresh(&self->content, reply->refresh.data);
    }
    ok = ok && buffer_check(&self->content.links, why);
    if (ok) {
        resolve_links(self, reply->request.url, max_u64(config->max_body, MIB));
    }
    return ok;
}

static void read_location(page *self, const fetch_reply *reply)
{
    if (url_resolve(reply->request.url, buffer_bytes(&reply->location), &self->links)) {
        self->links.size++;
    } else {
        self->links.size = 0;
        self->error = "it redirects to something that is no http or https URL";
    }
}

/* An error may quote a certificate, in any encoding. */
static void append_string(mr_bytes text, buffer *out)
{
    buffer repaired = {0};
    if (mr_utf8_prefix(text) < text.size) {
        charset_decode(text, "charset=utf-8", false, &repaired);
        text = buffer_bytes(&repaired);
    }
    buffer_append(out, "\"", 1);
    json_append_escaped(out, text);
    buffer_append(out, "\"", 1);
    out->failed |= repaired.failed;
    buffer_free(&repaired);
}

/* Without Jansson, which would take a tenth of a crawl's time over it. */
static bool append_row(const page *self, buffer *out, failure *why)
{
    buffer_printf(out, "{\"status\":%" PRIu32 ",\"links\":[", self->status);
    for (size_t at = 0; at < self->links.size; at += strlen(self->links.data + at) + 1) {
        buffer_append(out, ",", at > 0);
        append_string(mr_string(self->links.data + at), out);
    }
    buffer_printf(out, "],\"text\":");
    append_string(buffer_bytes(&self->content.text), out);
    if (self->error[0] != '\0') {
        buffer_printf(out, ",\"error\":");
        append_string(mr_string(self->error), out);
    }
    buffer_append(out, "}", 1);
    return buffer_check(out, why);
}

/* A rule that was cut short would say something else. */
static mr_bytes whole_lines(const fetch_reply *reply)
{
    mr_bytes text = buffer_bytes(&reply->body);
    while (reply->is_too_large && text.size > 0 && text.data[text.size - 1] != '\n' &&
           text.data[text.size - 1] != '\r') {
        text.size--;
    }
    return text;
}

bool page_make_report(const fetch_reply *reply, const crawl_settings *config, buffer *out,
                      failure *why)
{
    bool for_robots = reply->request.for_robots;
    page self = {.status = reply->status,
                 .encoding = {"UTF-8"},
                 .error = for_robots && reply->is_too_large ? "" : reply->error};
    if (reply->status / 100 == 3 && reply->location.size > 0) {
        read_location(&self, reply);
    }
    buffer row = {0};
    bool ok = (for_robots || read_body(&self, reply, config, why)) &&
              buffer_check(&self.links, why) && (for_robots || append_row(&self, &row, why));
    buffer_put_u64(out, reply->request.request_id);
    buffer_put_u64(out, reply->status);
    buffer_put_u64(out, reply->server);
    buffer_put_double(out, reply->retry_after);
    buffer_put_string(out, self.error);
    buffer_put_u64(out, reply->body.size);
    buffer_put_bytes(out, buffer_bytes(&self.links));
    buffer_put_bytes(out, for_robots ? whole_lines(reply) : buffer_bytes(&row));
    buffer_free(&row);
    buffer_free(&self.links);
    html_content_free(&self.content);
    return ok && buffer_check(out, why);
}

bool page_read_report(cursor *in, page_report *report, failure *why)
{
    report->request_id = cursor_u64(in);
    report->status = cursor_u32(in);
    report->server = (address_class)cursor_u32(in);
    report->retry_after = cursor_double(in);
    report->error = cursor_string(in);
    report->body_size = cursor_u64(in);
    report->links = cursor_bytes(in);
    report->content = cursor_bytes(in);
    in->failed |= report->links.size > 0 && report->links.data[report->links.size - 1] != '\0';
    return cursor_check(in, "the report of a page", why);
}

bool page_describe_failure(const char *error, buffer *out, failure *why)
{
    return append_row(&(page){.error = error}, out, why);
}
