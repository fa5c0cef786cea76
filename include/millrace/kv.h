/* A client of `millrace kv serve`, with deadlines and retries. Link with -lmillrace_kv, which needs
 * only the C library. One thread at a time may use a client. */
#ifndef MILLRACE_KV_H
#define MILLRACE_KV_H

#include <millrace/types.h>

#define MR_KV_DEFAULT_PORT 6379

typedef struct mr_kv mr_kv;

typedef enum mr_kv_status {
    MR_KV_OK = 0,
    MR_KV_ERROR = 1,       /* such as a wrong password or a full disk; a Put took no effect */
    MR_KV_NO_SUCH_KEY = 3, /* the server said so */
    MR_KV_NO_ANSWER = 4    /* a Put may have taken effect, or may yet, but at most once */
} mr_kv_status;

/* Connects at the first call, and again whenever it must. NULL without memory. */
MR_API mr_kv *mr_kv_new(const char *host, int port);
MR_API void mr_kv_free(mr_kv *client);

/* Copies the password. False without memory. */
MR_API bool mr_kv_set_password(mr_kv *client, mr_bytes password);

/* The seconds that a call may take, retries included: 10 by default. */
MR_API void mr_kv_set_timeout(mr_kv *client, double seconds);

/* The seconds of silence after which a call first tries a new connection: 1 by default. The wait
 * doubles each time it runs out. */
MR_API void mr_kv_set_retry_after(mr_kv *client, double seconds);

/* The value lasts until the client's next call, and may be passed to it. */
MR_API mr_kv_status mr_kv_get(mr_kv *client, mr_bytes key, mr_bytes *value);

/* MR_KV_OK means that the value is on the server's disk. */
MR_API mr_kv_status mr_kv_put(mr_kv *client, mr_bytes key, mr_bytes value);

/* Why the last call did not give MR_KV_OK. */
MR_API const char *mr_kv_message(const mr_kv *client);

#endif
