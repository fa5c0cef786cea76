/* A split of a job whose input is numbered items. */
#ifndef TASK_ITEM_SPLIT_H
#define TASK_ITEM_SPLIT_H

#include "input/input.h"

typedef struct item_range {
    uint64_t first;
    uint64_t count;
} item_range;

void item_split_encode(item_range items, buffer *out);
void item_split_describe(mr_bytes split, char *text, size_t size);
void item_split_read(const split_request *request);

#endif
