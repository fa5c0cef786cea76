/* The nodes that a launch may use, and how many ranks each is good for. */
#ifndef FRONT_NODES_H
#define FRONT_NODES_H

#include "base/string_list.h"

typedef struct node {
    char name[256];
    uint32_t slots;
    bool is_down;
} node;

/* Starts zeroed. */
typedef struct node_list {
    node *items;
    size_t count;
    size_t capacity;
    size_t losses; /* how often a probe has found one newly down */
} node_list;

/* Those of the Slurm allocation. */
bool nodes_from_slurm(node_list *nodes, failure *why);

/* Those that the launcher's `options` name, which are then removed; or else those of a host file
 * that the environment names. There may be none. */
bool nodes_from_hosts(node_list *nodes, string_list *options, failure *why);

/* Of the nodes that are up, or of all. */
uint64_t nodes_slots(const node_list *nodes, bool only_up);

#endif
