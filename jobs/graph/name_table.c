#include "graph/name_table.h"

#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_BITS UINT64_C(0xffffffff00000000)

enum {
    LEAST_CAPACITY = 256,
    PREFETCH_DISTANCE = 24
};

name_key name_key_of(mr_bytes name)
{
    name_key key = {0, name.data, (uint32_t)name.size};
    if (name.size <= SHORT_NAME) {
        memcpy(&key.word, name.data, name.size);
    } else {
        key.word = XXH3_64bits(name.data, name.size) & HASH_BITS;
    }
    return key;
}

static inline uint64_t hash_of(uint64_t seed, uint64_t word)
{
    uint64_t hash = (word ^ seed) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

uint64_t name_table_hash(const name_table *table, const name_slot *slot)
{
    return hash_of(table->seed, slot->size > SHORT_NAME ? slot->word & HASH_BITS : slot->word);
}

mr_bytes name_table_name(const name_table *table, const name_slot *slot)
{
    return slot->size > SHORT_NAME
               ? mr_bytes_of(table->text.data + (uint32_t)slot->word, slot->size)
               : mr_bytes_of(&slot->word, slot->size);
}

static size_t capacity_for(const name_table *table, size_t more)
{
    size_t capacity = table->capacity > 0 ? table->capacity : LEAST_CAPACITY;
    while (capacity < 2 * (table->count + more)) {
        capacity *= 2;
    }
    return capacity;
}

size_t name_table_size(const name_table *table, size_t more)
{
    return capacity_for(table, more) * sizeof *table->slots + table->text_size;
}

static void free_slots(const name_table *table)
{
    if (table->slots != NULL) {
        munmap(table->slots, table->capacity * sizeof *table->slots);
    }
}

/* Lookups land anywhere, so huge pages save a miss in the TLB for each. */
static bool grow(mr_task *task, name_table *table, size_t capacity)
{
    size_t size = capacity * sizeof(name_slot);
    name_slot *slots = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED) {
        mr_fail(task, "out of memory");
        return false;
    }
    madvise(slots, size, MADV_HUGEPAGE);
    table->shift = (unsigned)__builtin_clzll(capacity - 1);
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].size > 0) {
            size_t at = name_table_hash(table, &table->slots[i]) >> table->shift;
            while (slots[at].size > 0) {
                at = (at + 1) & (capacity - 1);
            }
            slots[at] = table->slots[i];
        }
    }
    free_slots(table);
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

static bool add(mr_task *task, name_table *table, name_slot *slot, const name_key *key)
{
    uint64_t word = key->word;
    if (key->size > SHORT_NAME) {
        if (table->text_size > UINT32_MAX) {
            mr_refuse(task, "the names of the nodes are too long");
            return false;
        }
        if (job_buffer_reserve(task, &table->text, table->text_size + key->size) == NULL) {
            return false;
        }
        memcpy(table->text.data + table->text_size, key->data, key->size);
        word |= table->text_size;
        table->text_size += key->size;
    }
    *slot = (name_slot){word, key->size, table->count++};
    return true;
}

static inline bool holds(const name_table *table, const name_slot *slot, const name_key *key)
{
    if (key->size <= SHORT_NAME) {
        return slot->word == key->word && slot->size == key->size;
    }
    return (slot->word & HASH_BITS) == key->word && slot->size == key->size &&
           memcmp(table->text.data + (uint32_t)slot->word, key->data, key->size) == 0;
}

bool name_table_number(mr_task *task, name_table *table, const name_key *keys, size_t count,
                       uint32_t *numbers)
{
    size_t capacity = capacity_for(table, count);
    if (capacity > table->capacity && !grow(task, table, capacity)) {
        return false;
    }
    name_slot *slots = table->slots;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)(hash_of(table->seed, keys[i].word) >> table->shift);
    }
    for (size_t i = 0; i < count && i < PREFETCH_DISTANCE; i++) {
        __builtin_prefetch(&slots[numbers[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            __builtin_prefetch(&slots[numbers[i + PREFETCH_DISTANCE]]);
        }
        size_t at = numbers[i];
        while (!holds(table, &slots[at], &keys[i])) {
            if (slots[at].size > 0) {
                at = (at + 1) & (capacity - 1);
            } else if (!add(task, table, &slots[at], &keys[i])) {
                return false;
            }
        }
        numbers[i] = slots[at].number;
    }
    return true;
}

void name_table_clear(name_table *table)
{
    if (table->count > 0) {
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    }
    table->count = 0;
    table->text_size = 0;
}

void name_table_free(name_table *table)
{
    free_slots(table);
    free(table->text.data);
    *table = (name_table){.seed = table->seed};
}
