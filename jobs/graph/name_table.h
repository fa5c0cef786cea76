/* A hash table that numbers names from 0, as they first come. */
#ifndef JOBS_GRAPH_NAME_TABLE_H
#define JOBS_GRAPH_NAME_TABLE_H

#include "buffer.h"

enum {
    SHORT_NAME = sizeof(uint64_t)
};

/* A name that is ready to be looked up. It is never empty. */
typedef struct name_key {
    uint64_t word;    /* a short name itself, or half a hash in the upper bits */
    const char *data; /* of a long one */
    uint32_t size;
} name_key;

name_key name_key_of(mr_bytes name);

typedef struct name_slot {
    uint64_t word; /* the lower bits of a long name's are its place in the text */
    uint32_t size; /* 0 if the slot is free */
    uint32_t number;
} name_slot;

/* Starts zeroed but for the seed. Slots are nearly in the order of their hashes. */
typedef struct name_table {
    uint64_t seed;
    name_slot *slots;
    size_t capacity;
    unsigned shift;
    uint32_t count;
    job_buffer text;
    size_t text_size;
} name_table;

/* The memory that the table would take with so many more short names. */
size_t name_table_size(const name_table *table, size_t more);

/* Gives each key's number. False once the task has failed. */
bool name_table_number(mr_task *task, name_table *table, const name_key *keys, size_t count,
                       uint32_t *numbers);

uint64_t name_table_hash(const name_table *table, const name_slot *slot);
mr_bytes name_table_name(const name_table *table, const name_slot *slot);
void name_table_clear(name_table *table);
void name_table_free(name_table *table);

#endif
