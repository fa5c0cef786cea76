/* Finds words a window of text at a time: a kernel marks the bytes of words in bit masks, and lists
 * the places where the marks change. Those offsets, in pairs, are the spans. */
#ifndef INPUT_TEXT_TOKENISER_H
#define INPUT_TEXT_TOKENISER_H

#include <millrace/words.h>

#include "base/failure.h"
#include "input/text/word_kernel.h"

enum {
    TOKENISER_WINDOW = 4096 /* small enough that text and spans stay in the first-level cache */
};

/* Free it with mr_words_free. */
mr_words *tokeniser_new(const kernel *loops, mr_word_rule rule, bool lower, failure *why);

/* Takes a batch off the front of `text`, which is not empty. The batch may be. Sets `invalid` on
 * meeting a byte that is not UTF-8, if the rule or lower-casing had to read it. */
bool tokeniser_take(mr_words *words, mr_bytes *text, mr_word_batch *batch, bool *invalid,
                    failure *why);

#endif
