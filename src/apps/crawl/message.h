/* The messages of the ranks mode. Each is its kind, a number, and a text or a page's report. */
#ifndef APPS_CRAWL_MESSAGE_H
#define APPS_CRAWL_MESSAGE_H

#include "base/buffer.h"
#include "comm/mailbox.h"

typedef enum crawl_message_kind {
    CRAWL_MESSAGE_HEARTBEAT,

    /* From the leader. */
    CRAWL_MESSAGE_START, /* the staging directory's path */
    CRAWL_MESSAGE_FETCH, /* a request ID and a URL */
    CRAWL_MESSAGE_FETCH_ROBOTS,
    CRAWL_MESSAGE_EVICT, /* to a rank that was given up */
    CRAWL_MESSAGE_FINISH,
    CRAWL_MESSAGE_RELEASE, /* whether any rank was lost */

    /* From a runner. */
    CRAWL_MESSAGE_READY,
    CRAWL_MESSAGE_REPORT, /* the report follows */
    CRAWL_MESSAGE_FATAL,  /* a status and a message */
    CRAWL_MESSAGE_SIGNAL, /* its number */
    CRAWL_MESSAGE_DONE
} crawl_message_kind;

typedef struct crawl_message {
    crawl_message_kind kind;
    uint64_t number;
    const char *text;
    uint32_t redirected_by; /* of a request for robots.txt */
} crawl_message;

static inline void crawl_message_write(buffer *out, crawl_message sent)
{
    buffer_put_u64(out, sent.kind);
    buffer_put_u64(out, sent.number);
    buffer_put_string(out, sent.text != NULL ? sent.text : "");
    buffer_put_u64(out, sent.redirected_by);
}

static inline crawl_message crawl_message_read(cursor *in)
{
    crawl_message received = {.kind = (crawl_message_kind)cursor_u32(in)};
    received.number = cursor_u64(in);
    received.text = cursor_string(in);
    received.redirected_by = cursor_u32(in);
    return received;
}

static inline bool crawl_message_send(mailbox *mail, uint32_t peer, crawl_message sent,
                                      failure *why)
{
    buffer wire = {0};
    crawl_message_write(&wire, sent);
    bool ok = buffer_check(&wire, why) && mailbox_send(mail, peer, buffer_bytes(&wire), why);
    buffer_free(&wire);
    return ok;
}

#endif
