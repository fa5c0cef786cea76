#include "index/word_counts.h"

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

struct word_counts {
    uint32_t *slots; /* open addressing: where an entry starts in `units`, plus one */
    size_t slot_count;
    size_t words;
    unit *units;
    size_t unit_count;
    size_t used;
    size_t taken;
};

word_counts *word_counts_new(size_t memory)
{
    word_counts *counts = calloc(1, sizeof *counts);
    if (counts == NULL) {
        return NULL;
    }
    counts->slot_count = MOST_SLOTS;
    while (counts->slot_count > 2 && counts->slot_count * BYTES_A_SLOT > memory) {
        counts->slot_count /= 2;
    }
    counts->unit_count = counts->slot_count * (BYTES_A_SLOT - sizeof *counts->slots) / sizeof(unit);
    counts->slots = calloc(counts->slot_count, sizeof *counts->slots);
    counts->units = malloc(counts->unit_count * sizeof(unit));
    if (counts->slots == NULL || counts->units == NULL) {
        word_counts_free(counts);
        return NULL;
    }
    return counts;
}

void word_counts_free(word_counts *counts)
{
    if (counts != NULL) {
        free(counts->slots);
        free(counts->units);
        free(counts);
    }
}

static size_t units_for(size_t word_size)
{
    return (sizeof(entry) + word_size + sizeof(unit) - 1) / sizeof(unit);
}

bool word_counts_add(word_counts *counts, mr_bytes word)
{
    size_t mask = counts->slot_count - 1;
    size_t slot = (size_t)XXH3_64bits(word.data, word.size) & mask;
    for (; counts->slots[slot] != 0; slot = (slot + 1) & mask) {
        entry *known = (entry *)(counts->units + counts->slots[slot] - 1);
        if (mr_equal(mr_bytes_of(known->word, known->size), word)) {
            known->count++;
            return true;
        }
    }
    if (counts->words >= counts->slot_count / 2 ||
        units_for(word.size) > counts->unit_count - counts->used) {
        return false;
    }
    entry *added = (entry *)(counts->units + counts->used);
    *added = (entry){1, (uint32_t)slot, (uint32_t)word.size};
    memcpy(added->word, word.data, word.size);
    counts->slots[slot] = (uint32_t)counts->used + 1;
    counts->used += units_for(word.size);
    counts->words++;
    return true;
}

/* Clearing slot by slot keeps the cost of a small file small. */
bool word_counts_take(word_counts *counts, mr_bytes *word, uint64_t *count)
{
    if (counts->taken == counts->used) {
        counts->words = counts->used = counts->taken = 0;
        return false;
    }
    const entry *next = (const entry *)(counts->units + counts->taken);
    counts->taken += units_for(next->size);
    counts->slots[next->slot] = 0;
    *word = mr_bytes_of(next->word, next->size);
    *count = next->count;
    return true;
}
