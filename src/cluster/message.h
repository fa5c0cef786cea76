/* The header of every message between rank 0 and a rank, and the kinds that the cluster knows. */
#ifndef CLUSTER_MESSAGE_H
#define CLUSTER_MESSAGE_H

#include "base/buffer.h"

enum cluster_message_kind {
    CLUSTER_HEARTBEAT, /* both ways */

    /* From the coordinator. */
    CLUSTER_START,     /* text: the staging directory */
    CLUSTER_RANK_LOST, /* number: the rank, which is told too, in case it wakes again */
    CLUSTER_FINISH,    /* number, text: the status and its cause; body: the counters */
    CLUSTER_RELEASE,   /* number: whether MPI is damaged */

    /* From a member. */
    CLUSTER_READY,
    CLUSTER_FATAL,  /* number, text: the status and its cause */
    CLUSTER_SIGNAL, /* number: the signal */
    CLUSTER_GOODBYE,

    CLUSTER_KIND_COUNT /* an application numbers its own kinds from here */
};

typedef struct cluster_message {
    uint32_t kind;
    uint64_t number;
    const char *text;
    mr_bytes body;
} cluster_message;

/* Whatever is appended to the result becomes part of the body. */
static inline buffer cluster_encode(cluster_message sent)
{
    buffer wire = {0};
    buffer_put_u64(&wire, sent.kind);
    buffer_put_u64(&wire, sent.number);
    buffer_put_string(&wire, sent.text != NULL ? sent.text : "");
    buffer_append(&wire, sent.body.data, sent.body.size);
    return wire;
}

/* What it gives points into `wire`. */
static inline bool cluster_decode(mr_bytes wire, cluster_message *received, failure *why)
{
    cursor in = cursor_over(wire);
    received->kind = cursor_u32(&in);
    received->number = cursor_u64(&in);
    received->text = cursor_string(&in);
    received->body = in.rest;
    return cursor_check(&in, "a message between ranks", why);
}

#endif
