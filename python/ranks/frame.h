/* The frames that the driver, the ranks and their workers exchange. _frames.py is the other side.
 *
 * A frame is its kind, the size of its body, and the body's fields. A field is a 64-bit number, or
 * bytes after their size and padded to eight, so that arrays are aligned where they arrive. */
#ifndef PYTHON_RANKS_FRAME_H
#define PYTHON_RANKS_FRAME_H

#include "base/buffer.h"

typedef enum frame_kind {
    /* Between the driver and rank 0. */
    FRAME_HELLO = 'H',
    FRAME_JOB = 'J', /* also to a worker */
    FRAME_PROGRESS = 'P',
    FRAME_SIGNAL = 'C',
    FRAME_DONE = 'D', /* also from a worker */
    /* To a worker. */
    FRAME_BEGIN = 'B',
    FRAME_ITEMS = 'I',
    FRAME_LINES = 'L',
    FRAME_TABLE = 'T', /* also from it */
    FRAME_VARIABLE = 'R',
    FRAME_ARRAY = 'A',
    FRAME_PAIRS = 'K', /* also from it */
    FRAME_VALUE = 'V', /* also from it */
    FRAME_END = 'E',
    /* From a worker. */
    FRAME_MORE = 'M',
    FRAME_COUNT = 'N',
    FRAME_STALE = 'S',
    FRAME_ERROR = 'X'
} frame_kind;

/* A frame to send. It starts zeroed, and may be used again after frame_send. */
typedef struct frame {
    buffer pieces; /* each a size, and an address or a place in `copied` */
    buffer copied;
    uint64_t size;
} frame;

void frame_put_number(frame *out, uint64_t number);
void frame_put_text(frame *out, const char *text);

/* The bytes are not copied, so they must last until the frame is sent. */
void frame_put_bytes(frame *out, const void *data, size_t size);
void frame_free(frame *out);

static inline void frame_put_buffer(frame *out, const buffer *bytes)
{
    out->copied.failed |= bytes->failed;
    frame_put_bytes(out, bytes->data, bytes->size);
}

/* A socket. While it is not ready, `gives_up` is asked now and then. */
typedef struct frame_peer {
    int socket;
    bool (*gives_up)(void *context);
    void *context;
} frame_peer;

/* These are false if the peer is gone or was given up. `why` is set only for want of memory. */
bool frame_send(frame_peer peer, frame_kind kind, frame *out, failure *why);
bool frame_receive(frame_peer peer, frame_kind *kind, buffer *body, failure *why);

/* A missing field sets the cursor's `failed`. Text has a NUL at its end. */
uint64_t frame_number(cursor *in);
mr_bytes frame_bytes(cursor *in);
const char *frame_text(cursor *in);

#endif
