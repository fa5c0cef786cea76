/* The Redis protocol, versions 2 and 3: parsing requests as they arrive, and writing replies. */
#ifndef APPS_KV_RESP_H
#define APPS_KV_RESP_H

#include "base/buffer.h"

enum {
    RESP_MOST_WORDS = 65536,
    RESP_LONGEST_INLINE = 4096
};

typedef enum resp_outcome {
    RESP_WHOLE,
    RESP_PARTIAL,
    RESP_REFUSED
} resp_outcome;

/* Starts zeroed. Words are kept as offsets, so the input may move between calls. */
typedef struct resp_request {
    mr_span *words; /* the command's name, then its arguments; none for a blank line */
    size_t count;
    size_t capacity;
    size_t announced;    /* words in all, once the header is parsed */
    size_t size;         /* bytes parsed so far */
    const char *start;   /* of the latest input */
    const char *refusal; /* why, after RESP_REFUSED */
} resp_request;

/* Parses the request that `input` starts with. After RESP_PARTIAL, call again with more of the same
 * input: finished words are not scanned twice. `limit` is in bytes, and below 4 GiB. */
resp_outcome resp_parse(resp_request *request, mr_bytes input, size_t limit);

/* Makes ready for the next request. */
void resp_request_reset(resp_request *request);
void resp_request_free(resp_request *request);

static inline mr_bytes resp_word(const resp_request *request, size_t index)
{
    mr_span word = request->words[index];
    return mr_bytes_of(request->start + word.start, word.end - word.start);
}

/* False unless `text` is from 1 to 18 decimal digits. */
bool resp_parse_number(mr_bytes text, uint64_t *number);

/* Whether `word` is `keyword`, in any letter case. */
bool resp_is_keyword(mr_bytes word, const char *keyword);

void resp_put_status(buffer *out, const char *status);
void resp_put_integer(buffer *out, uint64_t number);
void resp_put_array(buffer *out, size_t count);

/* "No value" becomes the null reply. */
void resp_put_bulk(buffer *out, mr_bytes bytes);

/* These differ between versions 2 and 3 of the protocol. A value may be null. */
void resp_put_value(buffer *out, mr_bytes value, uint64_t protocol);
void resp_put_map(buffer *out, size_t pairs, uint64_t protocol);

/* Cuts the text short and blanks its control characters, so that it cannot pass for a reply. */
void resp_put_error(buffer *out, const char *format, ...) MR_PRINTF(2, 3);

#endif
