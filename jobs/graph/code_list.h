/* A list of 64-bit codes, each perhaps with a weight, and its radix sort. */
#ifndef JOBS_GRAPH_CODE_LIST_H
#define JOBS_GRAPH_CODE_LIST_H

#include <millrace/task.h>

/* Starts zeroed but for `has_weights`. */
typedef struct code_list {
    bool has_weights;
    size_t count;
    size_t capacity;
    uint64_t *codes;
    double *weights;
    uint64_t *spare_codes; /* these two are free for any use between sorts */
    double *spare_weights;
} code_list;

/* Makes room for so many more. False once the task has failed. */
bool code_list_reserve(mr_task *task, code_list *list, size_t more);

/* A stable sort by the bits from `low` up to `high`. Those above must be 0. */
void code_list_sort(code_list *list, unsigned low, unsigned high);

/* The end of the run of codes that agree with the one at `start` from bit `low` up. */
static inline size_t code_list_run_end(const code_list *list, size_t start, unsigned low)
{
    size_t end = start + 1;
    while (end < list->count && (list->codes[end] ^ list->codes[start]) >> low == 0) {
        end++;
    }
    return end;
}

void code_list_free(code_list *list);

/* How many bits the numbers below `limit` need. */
static inline unsigned bits_below(uint64_t limit)
{
    return limit > 1 ? 64 - (unsigned)__builtin_clzll(limit - 1) : 0;
}

#endif
