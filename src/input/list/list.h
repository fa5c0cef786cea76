/* The inside of a list of files. */
#ifndef INPUT_LIST_LIST_H
#define INPUT_LIST_LIST_H

#include "input/input.h"
#include "input/input_file.h"

struct input_list {
    input_file *files; /* which own their paths */
    size_t count;
    size_t capacity;
    bool node_local;
    string_list missing; /* the arguments that this node does not have */

    /* In a joined list, each site is a set of nodes, with a bit for each. */
    uint8_t *sites;
    uint32_t site_count;
    size_t site_size;
};

/* Copies the path. */
bool input_list_add(input_list *list, const input_file *file, failure *why);

/* Probes every file of the list, and drops those that --skip-bad-files skips. */
bool input_list_probe(input_list *list, const input_format *format, note_sink notes, failure *why);

#endif
