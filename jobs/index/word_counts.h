/* The counts of one file's words, so that map emits a word and its path once, not at each use. */
#ifndef JOBS_INDEX_WORD_COUNTS_H
#define JOBS_INDEX_WORD_COUNTS_H

#include <millrace/types.h>

typedef struct word_counts word_counts;

/* Takes at most about `memory` bytes, as it fills. NULL without memory. */
word_counts *word_counts_new(size_t memory);
void word_counts_free(word_counts *counts);

/* False if there is no room for the word. */
bool word_counts_add(word_counts *counts, mr_bytes word);

/* Takes out a word, which lasts until the next add; false once it is empty. Take all of them
 * before adding more. */
bool word_counts_take(word_counts *counts, mr_bytes *word, uint64_t *count);

#endif
