/* Fast loops over text: finding words, counting lines, checking UTF-8. Nothing here is collective.
 *
 *     mr_word_batch batch;
 *     while (mr_next_words(task, words, &text, &batch)) {
 *         mr_emit_spans(task, batch.text, batch.spans, batch.count, 1);
 *     }
 */
#ifndef MILLRACE_WORDS_H
#define MILLRACE_WORDS_H

#include <millrace/types.h>

/* A rule for words, and the buffers to apply it. Keep one in the job's state. */
typedef struct mr_words mr_words;

typedef enum mr_word_rule {
    /* Runs of anything but the six ASCII white-space bytes. */
    MR_SPACE_WORDS,
    /* A Unicode letter, then letters and marks. A byte that is not UTF-8 counts as a letter. */
    MR_LETTER_WORDS
} mr_word_rule;

/* Some words of a text, in its order. They last until the next call with the same mr_words. */
typedef struct mr_word_batch {
    mr_bytes text; /* what the spans refer to: the text itself, or a lower-case copy */
    const mr_span *spans;
    size_t count;
} mr_word_batch;

/* With `lower`, each word gets Unicode's default lower-casing. Without memory this fails the job
 * and returns NULL. */
MR_API mr_words *mr_words_new(mr_job *job, mr_word_rule rule, bool lower);

/* Takes an mr_words or NULL. Its type suits mr_job_set_state. */
MR_API void mr_words_free(void *words);

/* Declares --words and --lower. `usual` is the rule that holds without --words. */
MR_API void mr_words_add_options(mr_job *job, mr_word_rule usual);

/* From setup: mr_words_new as those options say. A bad value refuses the job and gives NULL. */
MR_API mr_words *mr_words_from_options(mr_job *job, mr_word_rule usual);

/* In map: takes some words off the front of `text`; false when none is left, or the task failed.
 * Where letters matter, bytes that are not UTF-8 cause one warning. */
MR_API bool mr_next_words(mr_task *task, mr_words *words, mr_bytes *text, mr_word_batch *batch);

static inline mr_bytes mr_word_at(const mr_word_batch *batch, size_t index)
{
    mr_span span = batch->spans[index];
    return mr_bytes_of(batch->text.data + span.start, span.end - span.start);
}

/* The number of LF bytes in `text`. */
MR_API size_t mr_count_lines(mr_bytes text);

/* How many bytes at the start of `text` are well-formed UTF-8. */
MR_API size_t mr_utf8_prefix(mr_bytes text);

/* In map: warns once, naming the file and --encoding, if `text` is in another encoding. It is much
 * faster than mr_utf8_prefix, but can miss a stray byte among other characters outside ASCII. */
MR_API void mr_check_encoding(mr_task *task, mr_bytes text);

#endif
