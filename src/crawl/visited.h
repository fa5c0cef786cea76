/* Every URL that the crawl has met, numbered in that order, and queues of them. All of it is paged,
 * so it takes the same memory however many there are, and fails as paged bytes do. */
#ifndef CRAWL_VISITED_H
#define CRAWL_VISITED_H

#include "crawl/paged.h"

typedef enum visit_state {
    VISIT_WAITING,
    VISIT_IN_FLIGHT,
    VISIT_DONE
} visit_state;

typedef struct stored_text {
    uint64_t offset;
    uint64_t size;
} stored_text;

typedef struct visit {
    stored_text url;
    stored_text links; /* a NUL after each */
    uint32_t site;
    uint32_t depth;    /* the fewest links from a seed, of the ways known so far */
    uint8_t redirects; /* the fewest in a row that lead here, likewise */
    uint8_t state;
    uint8_t retries;
    bool is_redirect;
} visit;

typedef struct visited {
    uint64_t count;
    paged visits;
    paged texts;
    paged nodes; /* of the queues */
    paged slots; /* a hash table of the URLs */
    uint64_t slot_count;
    size_t memory;
    buffer compared;
    failure *why;
} visited;

/* It borrows `folder` and `why`. Close it after a failure too. */
bool visited_open(visited *self, size_t memory, const char *folder, failure *why);
void visited_close(visited *self);

/* Gives the URL's number, and returns whether it is new. Its visit is then zeroed but for `url`. */
bool visited_add(visited *self, mr_bytes url, uint64_t *number);

visit visited_get(visited *self, uint64_t number);
void visited_set(visited *self, uint64_t number, const visit *changed);

stored_text visited_store(visited *self, mr_bytes text);

/* Replaces the contents of `out`, and leaves a NUL after them. Empty on a failure. */
mr_bytes visited_load(visited *self, stored_text text, buffer *out);

/* Starts zeroed. Of two queues, that with the larger `first` got its first URL later. */
typedef struct url_queue {
    uint64_t first; /* 0 if it is empty */
    uint64_t last;
} url_queue;

void visited_push_front(visited *self, url_queue *queue, uint64_t number);
void visited_push_back(visited *self, url_queue *queue, uint64_t number);
uint64_t visited_pop(visited *self, url_queue *queue);

#endif
