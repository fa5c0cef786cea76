#include "sort/loser_tree.h"

#include <stdlib.h>

#include "base/array.h"

typedef struct leaf {
    record_source *source;
    const record *next; /* NULL after the last */
    const record *end;  /* of the batch */
} leaf;

/* Most matches are decided by `prefix`, without a look at the records. */
typedef struct contender {
    uint64_t prefix;
    size_t leaf;
} contender;

static bool refill(leaf *from, failure *why)
{
    from->next = NULL;
    if (!from->source->fill(from->source, why)) {
        return false;
    }
    if (from->source->count > 0) {
        from->next = from->source->batch;
        from->end = from->next + from->source->count;
    } else {
        source_free(from->source);
        from->source = NULL;
    }
    return true;
}

bool loser_tree_reserve(loser_tree *tree, size_t capacity, failure *why)
{
    tree->leaves = array_new(capacity, sizeof *tree->leaves, why);
    tree->losers = array_new(capacity, sizeof *tree->losers, why);
    return tree->leaves != NULL && tree->losers != NULL;
}

bool loser_tree_add(loser_tree *tree, record_source *source, failure *why)
{
    leaf *added = &tree->leaves[tree->count++];
    added->source = source;
    return refill(added, why);
}

/* Ties are compared in full anyway, so an eighth byte serves better than the key's size. */
static inline uint64_t merge_prefix(const key_order *order, mr_bytes key)
{
    if (order->compare != NULL || type_is_number(order->type)) {
        return key_prefix(order, key);
    }
    return __builtin_bswap64(key.size >= sizeof(uint64_t) ? load_u64(key.data)
                                                          : load_partial(key.data, key.size));
}

static inline contender contender_of(const loser_tree *tree, size_t index)
{
    const record *next = tree->leaves[index].next;
    return (contender){next != NULL ? merge_prefix(&tree->order, next->key) : UINT64_MAX, index};
}

static bool wins_tie(const loser_tree *tree, size_t a, size_t b)
{
    const record *first = tree->leaves[a].next;
    const record *second = tree->leaves[b].next;
    if (first == NULL || second == NULL) {
        return first != NULL;
    }
    int sign = key_compare(&tree->order, first->key, second->key);
    return sign != 0 ? sign < 0 : a < b;
}

/* Leaves the loser at `node`, and returns the winner. Masks spare an unpredictable branch. */
static inline contender play(const loser_tree *tree, contender *node, contender rising)
{
    contender waiting = *node;
    bool swap = waiting.prefix < rising.prefix;
    if (__builtin_expect(waiting.prefix == rising.prefix, 0)) {
        swap = wins_tie(tree, waiting.leaf, rising.leaf);
    }
    uint64_t mask = 0 - (uint64_t)swap;
    uint64_t prefixes = (waiting.prefix ^ rising.prefix) & mask;
    size_t leaves = (waiting.leaf ^ rising.leaf) & mask;
    *node = (contender){waiting.prefix ^ prefixes, waiting.leaf ^ leaves};
    return (contender){rising.prefix ^ prefixes, rising.leaf ^ leaves};
}

static contender build(loser_tree *tree, size_t node)
{
    if (node >= tree->count) {
        return contender_of(tree, node - tree->count);
    }
    tree->losers[node] = build(tree, 2 * node);
    return play(tree, &tree->losers[node], build(tree, 2 * node + 1));
}

static inline bool advance(loser_tree *tree, failure *why)
{
    leaf *from = &tree->leaves[tree->winner];
    if (++from->next == from->end && !(interrupt_check(tree->stop, why) && refill(from, why))) {
        return false;
    }
    if (tree->count == 1) {
        return true;
    }
    /* With many sources the hardware loses track of where each will read next. */
    if (from->next != NULL && from->end - from->next > 4) {
        __builtin_prefetch(from->next + 4);
        __builtin_prefetch(from->next[2].key.data);
        __builtin_prefetch(from->next[1].value.data);
    }
    contender rising = contender_of(tree, tree->winner);
    for (size_t node = (tree->count + tree->winner) / 2; node > 0; node /= 2) {
        rising = play(tree, &tree->losers[node], rising);
    }
    tree->winner = rising.leaf;
    return true;
}

bool loser_tree_next(loser_tree *tree, record *pair, failure *why)
{
    if (tree->count == 0 || (tree->started && !advance(tree, why))) {
        return false;
    }
    if (!tree->started) {
        tree->started = true;
        tree->winner = build(tree, 1).leaf;
    }
    const record *next = tree->leaves[tree->winner].next;
    if (next != NULL) {
        *pair = *next;
    }
    return next != NULL;
}

void loser_tree_clear(loser_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        source_free(tree->leaves[i].source);
    }
    free(tree->leaves);
    free(tree->losers);
    *tree = (loser_tree){.order = tree->order, .stop = tree->stop};
}
