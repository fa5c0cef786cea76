/* Ordered messages of any size between this rank and a list of peers. No call here waits. Those
 * without a comment are as in mailbox.h. */
#ifndef COMM_CHANNELS_H
#define COMM_CHANNELS_H

#include "comm/comm.h"

/* One copy of a message, which several channels may be sending. */
typedef struct payload payload;

payload *payload_new(mr_bytes head, mr_bytes rest, failure *why);
mr_bytes payload_bytes(const payload *body);
void payload_release(payload *body);

typedef struct channel_set channel_set;

/* Peers are numbered by their places in `peer_ranks`. Without that list, they are the ranks. */
channel_set *channels_new(comm *ranks, const uint32_t *peer_ranks, uint32_t peers, int send_tag,
                          int receive_tag, failure *why);
void channels_free(channel_set *set);

/* Joins peer 0 of two sets on rank 0, without MPI. */
void channels_loop_back(channel_set *first, channel_set *second);

bool channels_send(channel_set *set, uint32_t peer, mr_bytes message, failure *why);
bool channels_send_payload(channel_set *set, uint32_t peer, payload *body, failure *why);
bool channels_poll(channel_set *set);
bool channels_is_streaming(const channel_set *set);
bool channels_heard_from(channel_set *set, uint32_t peer);
bool channels_receive(channel_set *set, uint32_t *peer, mr_bytes *message);
bool channels_is_broken(const channel_set *set, uint32_t peer);
bool channels_is_flushed(const channel_set *set, uint32_t peer);

#endif
