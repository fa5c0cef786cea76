/* The inside of a list of files. */
#ifndef INPUT_LIST_LIST_H
#define INPUT_LIST_LIST_H

#include "input/input.h"
#include "input/input_file.h"

/* A file's first split holds its head, even at four bytes a character. */
#define LEAST_SPLIT_WITH_HEAD ((uint64_t)4 * MR_HEAD_SIZE)

struct input_list {
    input_file *files; /* which own their paths and findings */
    size_t count;
    size_t capacity;
    bool node_local;
    buffer joined;            /* see input_list_take_joined */
    table_evidence *evidence; /* for each table */
    size_t table_count;
    string_list missing; /* the arguments that this node does not have */

    /* In a joined list, each site is a set of nodes, with a bit for each. */
    uint8_t *sites;
    uint32_t site_count;
    size_t site_size;
};

static inline bool input_list_site_has_node(const input_list *list, uint32_t site, uint32_t node)
{
    return site < list->site_count && node / 8 < list->site_size &&
           (list->sites[site * list->site_size + node / 8] >> node % 8 & 1) != 0;
}

/* By table, and then by path. */
int input_file_compare(const input_file *a, const input_file *b);

bool input_list_set_table_count(input_list *list, size_t count, failure *why);

/* Copies the path and the findings. */
bool input_list_add(input_list *list, const input_file *file, failure *why);

/* Probes every file of the list, and drops those that --skip-bad-files skips. */
bool input_list_probe(input_list *list, const input_format *format, note_sink notes, failure *why);

#endif
