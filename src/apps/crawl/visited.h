/* Every URL that the crawl has met, numbered in that order, and queues of them. They are kept in a
 * temporary LMDB database, and take the same memory however many there are. */
#ifndef APPS_CRAWL_VISITED_H
#define APPS_CRAWL_VISITED_H

#include "base/buffer.h"

typedef enum visit_state {
    VISIT_WAITING,
    VISIT_IN_FLIGHT,
    VISIT_DONE
} visit_state;

typedef struct visit {
    uint32_t site;
    uint32_t depth;    /* the fewest links from a seed, of the ways known so far */
    uint8_t redirects; /* the fewest in a row that lead here, likewise */
    uint8_t state;
    uint8_t retries;
    bool is_redirect;
} visit;

/* The first failure goes to `why`, and from then on all reads as zeros or as empty. So one check
 * covers many calls. */
typedef struct visited {
    uint64_t count;
    uint64_t node_count; /* of the queues */
    struct MDB_env *env;
    struct MDB_txn *txn;
    unsigned dbi;
    size_t memory;
    size_t memory_used; /* at most, by this transaction */
    const char *folder;
    failure *why;
} visited;

/* It borrows `folder` and `why`. Close it after a failure too. */
bool visited_open(visited *self, size_t memory, const char *folder, failure *why);
void visited_close(visited *self);

/* Gives the URL's number, and returns whether it is new. Its visit is then zeroed. */
bool visited_add(visited *self, mr_bytes url, uint64_t *number);

visit visited_get(visited *self, uint64_t number);
void visited_set(visited *self, uint64_t number, const visit *changed);

/* `links` has a NUL after each. */
void visited_set_links(visited *self, uint64_t number, mr_bytes links);

/* The results are in `out`. */
const char *visited_load_url(visited *self, uint64_t number, buffer *out);
mr_bytes visited_load_links(visited *self, uint64_t number, buffer *out);

/* Starts zeroed. Of two queues, that with the larger `first` got its first URL later. */
typedef struct url_queue {
    uint64_t first; /* 0 if it is empty */
    uint64_t last;
} url_queue;

void visited_push_front(visited *self, url_queue *queue, uint64_t number);
void visited_push_back(visited *self, url_queue *queue, uint64_t number);
uint64_t visited_pop(visited *self, url_queue *queue);

#endif
