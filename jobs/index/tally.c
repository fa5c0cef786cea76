#include "index/tally.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_SLOTS = 1 << 19,
    BYTES_A_SLOT = 32 /* the slot, and its share of the entries */
};

/* Entries lie end to end in the order in which they came, each padded to a whole `unit`. */
typedef uint64_t unit;

typedef struct entry {
    uint64_t count;
    uint32_t slot;
    uint32_t size;
    char word[];
} entry;

struct index_tally {
    uint32_t *slots; /* open addressing: where an entry starts in `units`, plus one */
    size_t slot_count;
    size_t words;
    unit *units;
    size_t unit_count;
    size_t used;
    size_t taken;
};

index_tally *index_tally_new(size_t memory)
{
    index_tally *tally = calloc(1, sizeof *tally);
    if (tally == NULL) {
        return NULL;
    }
    tally->slot_count = MOST_SLOTS;
    while (tally->slot_count > 2 && tally->slot_count * BYTES_A_SLOT > memory) {
        tally->slot_count /= 2;
    }
    tally->unit_count = tally->slot_count * (BYTES_A_SLOT - sizeof *tally->slots) / sizeof(unit);
    tally->slots = calloc(tally->slot_count, sizeof *tally->slots);
    tally->units = malloc(tally->unit_count * sizeof(unit));
    if (tally->slots == NULL || tally->units == NULL) {
        index_tally_free(tally);
        return NULL;
    }
    return tally;
}

void index_tally_free(index_tally *tally)
{
    if (tally != NULL) {
        free(tally->slots);
        free(tally->units);
        free(tally);
    }
}

static size_t units_for(size_t word_size)
{
    return (sizeof(entry) + word_size + sizeof(unit) - 1) / sizeof(unit);
}

bool index_tally_add(index_tally *tally, mr_bytes word)
{
    size_t mask = tally->slot_count - 1;
    size_t slot = (size_t)XXH3_64bits(word.data, word.size) & mask;
    for (; tally->slots[slot] != 0; slot = (slot + 1) & mask) {
        entry *known = (entry *)(tally->units + tally->slots[slot] - 1);
        if (mr_equal(mr_bytes_of(known->word, known->size), word)) {
            known->count++;
            return true;
        }
    }
    if (tally->words >= tally->slot_count / 2 ||
        units_for(word.size) > tally->unit_count - tally->used) {
        return false;
    }
    entry *added = (entry *)(tally->units + tally->used);
    *added = (entry){1, (uint32_t)slot, (uint32_t)word.size};
    memcpy(added->word, word.data, word.size);
    tally->slots[slot] = (uint32_t)tally->used + 1;
    tally->used += units_for(word.size);
    tally->words++;
    return true;
}

/* Clearing slot by slot keeps the cost of a small file small. */
bool index_tally_take(index_tally *tally, mr_bytes *word, uint64_t *count)
{
    if (tally->taken == tally->used) {
        tally->words = tally->used = tally->taken = 0;
        return false;
    }
    const entry *next = (const entry *)(tally->units + tally->taken);
    tally->taken += units_for(next->size);
    tally->slots[next->slot] = 0;
    *word = mr_bytes_of(next->word, next->size);
    *count = next->count;
    return true;
}
