/* The messages of the ranks mode. Each is its kind, a number, and a text or a page's report. */
#ifndef CRAWL_LETTER_H
#define CRAWL_LETTER_H

#include "base/buffer.h"
#include "comm/mailbox.h"

typedef enum letter_kind {
    LETTER_HEARTBEAT,

    /* From the leader. */
    LETTER_WELCOME, /* the workspace's path */
    LETTER_FETCH,   /* a ticket and a URL */
    LETTER_FETCH_ROBOTS,
    LETTER_DISMISS, /* to a rank that was given up */
    LETTER_FINISH,
    LETTER_RELEASE, /* whether any rank was lost */

    /* From a runner. */
    LETTER_READY,
    LETTER_REPORT, /* the report follows */
    LETTER_FATAL,  /* a status and a message */
    LETTER_SIGNAL, /* its number */
    LETTER_BYE
} letter_kind;

typedef struct letter {
    letter_kind kind;
    uint64_t number;
    const char *text;
    uint32_t redirected_by; /* of a request for robots.txt */
} letter;

static inline void letter_write(buffer *out, letter sent)
{
    buffer_put_u64(out, sent.kind);
    buffer_put_u64(out, sent.number);
    buffer_put_string(out, sent.text != NULL ? sent.text : "");
    buffer_put_u64(out, sent.redirected_by);
}

static inline letter letter_read(cursor *in)
{
    letter received = {.kind = (letter_kind)cursor_u32(in)};
    received.number = cursor_u64(in);
    received.text = cursor_string(in);
    received.redirected_by = cursor_u32(in);
    return received;
}

static inline bool letter_send(mailbox *mail, uint32_t peer, letter sent, failure *why)
{
    buffer wire = {0};
    letter_write(&wire, sent);
    bool ok = buffer_check(&wire, why) && mailbox_send(mail, peer, buffer_bytes(&wire), why);
    buffer_free(&wire);
    return ok;
}

#endif
