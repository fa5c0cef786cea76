/* A hash table that numbers distinct keys from 0, in the order in which they are added. */
#ifndef JOBS_TABLE_KEY_SET_H
#define JOBS_TABLE_KEY_SET_H

#include "buffer.h"

#define NO_KEY UINT32_MAX

/* Starts zeroed. Keep it under 4 GiB. */
typedef struct key_set {
    struct key_slot *slots;
    size_t slot_count;
    uint32_t count;
    job_buffer entries;
    size_t entries_size;
} key_set;

void key_set_free(key_set *set);
size_t key_set_bytes(const key_set *set);

/* Gives each key's number. False, with the task failed, without memory. */
bool key_set_add(mr_task *task, key_set *set, const mr_bytes *keys, size_t count,
                 uint32_t *numbers);

/* Gives each key's number, or NO_KEY. */
void key_set_find(const key_set *set, const mr_bytes *keys, size_t count, uint32_t *numbers);

#endif
