/* Private TCP connections between the front process and rank 0, which may be on another node. Each
 * side proves itself with its half of a secret that travels in the launcher's environment. */
#ifndef SUPERVISOR_CHANNEL_H
#define SUPERVISOR_CHANNEL_H

#include "base/buffer.h"

#define CHANNEL_LOOPBACK "127.0.0.1"

enum {
    CHANNEL_PROOF_SIZE = 32,
    CHANNEL_MOST_PENDING = 16
};

typedef enum channel_kind {
    CHANNEL_CONTROL, /* carries channel_message */
    CHANNEL_DATA,    /* is the program's own */
    CHANNEL_KINDS
} channel_kind;

typedef struct channel_address {
    char host[256];
    unsigned port;
    char secret[2 * CHANNEL_PROOF_SIZE + 1];
} channel_address;

typedef struct channel_listener {
    channel_address address;
    int fd;
    int pending[CHANNEL_MOST_PENDING]; /* accepted, but not yet proven; or -1 */
    size_t accepted;
} channel_listener;

/* With `is_local` it listens on the loopback interface alone. Close it even after a failure. */
bool channel_listen(channel_listener *listener, bool is_local, failure *why);

/* Never blocks. Fills those of `sockets` that are -1 as their peers prove themselves. */
void channel_accept(channel_listener *listener, int sockets[CHANNEL_KINDS]);
void channel_close_listener(channel_listener *listener);

/* Returns the socket, or -1. */
int channel_connect(const channel_address *address, channel_kind kind, failure *why);

typedef enum channel_message_kind {
    /* To rank 0. */
    CHANNEL_SIGNAL, /* `number` */
    /* From rank 0. */
    CHANNEL_PROGRESS,   /* `text`, or "" for no line; it is also the heartbeat */
    CHANNEL_STAGING,    /* `text` is the staging directory */
    CHANNEL_CHECKPOINT, /* this launch holds the checkpoint's lease */
    CHANNEL_COMMITTING, /* the result may appear at any moment */
    CHANNEL_OUTCOME,    /* the job ended with the status `number` and the message `text` */
    CHANNEL_BROKEN      /* it ended through no fault of its own, as `text` says */
} channel_message_kind;

typedef struct channel_message {
    uint8_t kind;
    uint8_t number;
    char text[FAILURE_MESSAGE_SIZE];
} channel_message;

bool channel_send(int fd, channel_message_kind kind, int number, const char *text);

/* Waits for a whole message. False once the peer is gone. */
bool channel_receive(int fd, channel_message *message);

#endif
