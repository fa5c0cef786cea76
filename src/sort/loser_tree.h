/* A k-way merge of sorted sources. Equal keys come in the order of their sources. */
#ifndef SORT_LOSER_TREE_H
#define SORT_LOSER_TREE_H

#include "base/interrupt.h"
#include "record/order.h"
#include "sort/source.h"

/* Starts zeroed but for `order` and `stop`. */
typedef struct loser_tree {
    key_order order;
    const interrupt *stop; /* or NULL; checked between batches */
    struct leaf *leaves;
    struct contender *losers; /* [0] is unused, and node N's children are 2N and 2N + 1 */
    size_t count;
    size_t winner;
    bool started;
} loser_tree;

bool loser_tree_reserve(loser_tree *tree, size_t capacity, failure *why);

/* Takes over the source, and reads its first batch. */
bool loser_tree_add(loser_tree *tree, record_source *source, failure *why);

/* False at the end, and on a failure; then clear the tree. The record lasts until the next call. */
bool loser_tree_next(loser_tree *tree, record *pair, failure *why);

/* Frees the sources, and leaves the tree as it started. */
void loser_tree_clear(loser_tree *tree);

#endif
