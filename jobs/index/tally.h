/* The counts of one file's words, so that map emits a word and its path once, not at each use. */
#ifndef JOBS_INDEX_TALLY_H
#define JOBS_INDEX_TALLY_H

#include <millrace/types.h>

typedef struct index_tally index_tally;

/* Takes at most about `memory` bytes, as it fills. NULL without memory. */
index_tally *index_tally_new(size_t memory);
void index_tally_free(index_tally *tally);

/* False if there is no room for the word. */
bool index_tally_add(index_tally *tally, mr_bytes word);

/* Takes out a word, which lasts until the next add; false once it is empty. Take all of them
 * before adding more. */
bool index_tally_take(index_tally *tally, mr_bytes *word, uint64_t *count);

#endif
