/* The request parser must see the same requests however the bytes are cut up, and the same words
 * once they are written out again.
 * Links: millrace_kv_protocol
 */
#include <stdlib.h>

#include "apps/kv/resp.h"
#include "base/array.h"

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

static void require_same_words(const resp_request *a, const resp_request *b)
{
    require(a->count == b->count);
    for (size_t i = 0; i < a->count; i++) {
        require(mr_equal(resp_word(a, i), resp_word(b, i)));
    }
}

static void check_round_trip(const resp_request *request)
{
    buffer written = {0};
    resp_put_array(&written, request->count);
    for (size_t i = 0; i < request->count; i++) {
        require(request->words[i].start <= request->words[i].end);
        require(request->words[i].end < request->size);
        resp_put_bulk(&written, resp_word(request, i));
    }
    resp_request again = {0};
    require(resp_parse(&again, buffer_bytes(&written), written.size) == RESP_WHOLE);
    require(again.size == written.size);
    require_same_words(request, &again);
    resp_request_free(&again);
    buffer_free(&written);
}

/* Each try gets a copy of just the right size, so that a read past it or a kept pointer shows. */
static void check_in_pieces(mr_bytes input, size_t limit, size_t step, const resp_request *whole,
                            resp_outcome expected)
{
    resp_request request = {0};
    resp_outcome outcome = RESP_PARTIAL;
    for (size_t size = 0; outcome == RESP_PARTIAL && size < input.size;) {
        size = min_u64(size + step + size / 16, input.size);
        char *copy = malloc(max_u64(size, 1));
        require(copy != NULL);
        memcpy(copy, input.data, size);
        outcome = resp_parse(&request, mr_bytes_of(copy, size), limit);
        if (outcome == RESP_WHOLE) {
            require(request.size == whole->size);
            require_same_words(whole, &request);
        }
        free(copy);
    }
    require(outcome == expected);
    resp_request_free(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2) {
        return 0;
    }
    size_t step = 1 + data[0] % 8;
    size_t limit = data[1] < 64 ? 1 + (size_t)data[1] : 1 << 20;
    mr_bytes rest = mr_bytes_of(data + 2, size - 2);
    resp_request request = {0};
    for (;;) {
        resp_outcome outcome = resp_parse(&request, rest, limit);
        check_in_pieces(rest, limit, step, &request, outcome);
        if (outcome != RESP_WHOLE) {
            require(outcome == RESP_REFUSED ? request.refusal != NULL : rest.size < limit);
            break;
        }
        require(request.size > 0 && request.size <= min_u64(rest.size, limit));
        check_round_trip(&request);
        rest = mr_bytes_of(rest.data + request.size, rest.size - request.size);
        resp_request_reset(&request);
    }
    resp_request_free(&request);
    return 0;
}
