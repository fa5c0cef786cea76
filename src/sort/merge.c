#include "sort/merge.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"

typedef struct source {
    uint64_t prefix;
    record current;
    bool ended;
    run_reader reader;
} source;

/* A tree of losers: node i holds the source that lost there, and node 0 the winner. */
struct merge {
    const key_order *order;
    source *sources;
    size_t *tree;
    size_t count;
    bool started;
};

static bool advance(const merge *merging, source *from, failure *why)
{
    from->ended = !run_reader_next(&from->reader, &from->current, why);
    from->prefix = from->ended ? UINT64_MAX : key_prefix(merging->order, from->current.key);
    return !from->ended || !failure_is_set(why);
}

static inline bool wins(const merge *merging, size_t first, size_t second)
{
    const source *a = &merging->sources[first];
    const source *b = &merging->sources[second];
    if (a->prefix != b->prefix) {
        return a->prefix < b->prefix;
    }
    if (a->ended || b->ended) {
        return b->ended;
    }
    int sign = key_compare(merging->order, a->current.key, b->current.key);
    return sign != 0 ? sign < 0 : first < second;
}

/* Returns the winner below `node`. Source i is the leaf `count` + i. */
static size_t play(merge *merging, size_t node)
{
    if (node >= merging->count) {
        return node - merging->count;
    }
    size_t left = play(merging, 2 * node);
    size_t right = play(merging, 2 * node + 1);
    bool left_wins = wins(merging, left, right);
    merging->tree[node] = left_wins ? right : left;
    return left_wins ? left : right;
}

static merge *open_all(const scratch *file, const run *runs, size_t count, const key_order *order,
                       failure *why)
{
    merge *merging = array_new(1, sizeof *merging, why);
    if (merging == NULL) {
        return NULL;
    }
    merging->order = order;
    merging->sources = array_new(count, sizeof *merging->sources, why);
    merging->tree = array_new(count, sizeof *merging->tree, why);
    bool ok = merging->sources != NULL && merging->tree != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        source *from = &merging->sources[merging->count++];
        ok = run_reader_open(&from->reader, file, runs[i], why) && advance(merging, from, why);
    }
    if (!ok) {
        merge_close(merging);
        return NULL;
    }
    merging->tree[0] = count > 0 ? play(merging, 1) : 0;
    return merging;
}

bool merge_next(merge *merging, record *pair, failure *why)
{
    if (merging->count == 0) {
        return false;
    }
    size_t winner = merging->tree[0];
    if (merging->started) {
        if (!advance(merging, &merging->sources[winner], why)) {
            return false;
        }
        for (size_t node = (merging->count + winner) / 2; node > 0; node /= 2) {
            size_t backup = merging->tree[node];
            if (wins(merging, backup, winner)) {
                merging->tree[node] = winner;
                winner = backup;
            }
        }
        merging->tree[0] = winner;
    }
    merging->started = true;
    *pair = merging->sources[winner].current;
    return !merging->sources[winner].ended;
}

void merge_close(merge *merging)
{
    if (merging == NULL) {
        return;
    }
    for (size_t i = 0; i < merging->count; i++) {
        run_reader_close(&merging->sources[i].reader);
    }
    free(merging->sources);
    free(merging->tree);
    free(merging);
}

/* How many of the first runs can be read at once: never fewer than two. */
static size_t fan_in(const run *runs, size_t count, size_t memory)
{
    size_t taken = 0;
    for (size_t used = 0; taken < count; taken++) {
        /* A large block lies on huge pages, which are resident whole. */
        size_t step = runs[taken].largest_block >= 2 * MIB ? 2 * MIB : 4 * KIB;
        used += divide_up(max_u64(runs[taken].largest_block, 1), step) * step;
        if (used > memory && taken >= 2) {
            break;
        }
    }
    return taken;
}

static bool merge_into_one(scratch *file, const run *runs, size_t count, const key_order *order,
                           run *merged, failure *why)
{
    merge *merging = open_all(file, runs, count, order, why);
    run_writer writer = {.file = file};
    bool ok = merging != NULL;
    for (record pair; ok && merge_next(merging, &pair, why);) {
        ok = run_writer_add(&writer, pair, why);
    }
    ok = ok && !failure_is_set(why) && run_writer_end(&writer, merged, why);
    run_writer_free(&writer);
    merge_close(merging);
    for (size_t i = 0; ok && i < count; i++) {
        scratch_discard(file, runs[i].offset, runs[i].size);
    }
    return ok;
}

merge *merge_open(scratch *file, run *runs, size_t count, const key_order *order, size_t memory,
                  failure *why)
{
    while (fan_in(runs, count, memory) < count) {
        size_t kept = 0;
        for (size_t first = 0; first < count;) {
            size_t taken = fan_in(runs + first, count - first, memory);
            run merged = runs[first];
            if (taken > 1 && !merge_into_one(file, runs + first, taken, order, &merged, why)) {
                return NULL;
            }
            runs[kept++] = merged;
            first += taken;
        }
        count = kept;
    }
    return open_all(file, runs, count, order, why);
}
