/* The tokeniser as jobs see it: its options, its warning and its errors. */
#include <millrace/program.h>
#include <millrace/task.h>
#include <millrace/words.h>

#include "base/utf8.h"
#include "input/text/tokeniser.h"

mr_words *mr_words_new(mr_job *job, mr_word_rule rule, bool lower)
{
    failure why = {0};
    mr_words *words = tokeniser_new(kernel_fastest(), rule, lower, &why);
    if (words == NULL) {
        mr_job_fail(job, "%s", why.message);
    }
    return words;
}

void mr_words_add_options(mr_job *job, mr_word_rule usual)
{
    mr_job_add_option(job, "words", 0, "RULE",
                      usual == MR_LETTER_WORDS
                          ? "letters (default): runs of Unicode letters; space: split at spaces"
                          : "space (default): split at spaces; letters: runs of Unicode letters");
    mr_job_add_option(job, "lower", 0, NULL, "Put words in lower case");
}

mr_words *mr_words_from_options(mr_job *job, mr_word_rule usual)
{
    const char *name = mr_job_option(job, "words");
    mr_word_rule rule = usual;
    if (name != NULL) {
        rule = strcmp(name, "letters") == 0 ? MR_LETTER_WORDS : MR_SPACE_WORDS;
        if (rule == MR_SPACE_WORDS && strcmp(name, "space") != 0) {
            mr_job_refuse(job, "--words takes space or letters, not '%s'", name);
            return NULL;
        }
    }
    return mr_words_new(job, rule, mr_job_option(job, "lower") != NULL);
}

static void warn_of_encoding(mr_task *task)
{
    mr_warn(task, "invalid-utf8",
            "%s has bytes that are not UTF-8, which are kept as they are and equal no character; "
            "name its encoding with --encoding, such as --encoding windows-1252",
            mr_path(task));
}

void mr_check_encoding(mr_task *task, mr_bytes text)
{
    if (!utf8_is_plausible(text)) {
        warn_of_encoding(task);
    }
}

bool mr_next_words(mr_task *task, mr_words *words, mr_bytes *text, mr_word_batch *batch)
{
    failure why;
    failure_clear(&why); /* cheaper than zeroing its message for every batch */
    bool invalid = false;
    batch->count = 0;
    while (batch->count == 0 && text->size > 0) {
        if (!tokeniser_take(words, text, batch, &invalid, &why)) {
            (why.status == MR_REFUSED ? mr_refuse : mr_fail)(task, "%s", why.message);
            return false;
        }
    }
    if (invalid) {
        warn_of_encoding(task);
    }
    return batch->count > 0;
}

size_t mr_count_lines(mr_bytes text)
{
    return text.size > 0 ? kernel_fastest()->count_lines(text.data, text.size) : 0;
}

size_t mr_utf8_prefix(mr_bytes text)
{
    return utf8_valid_prefix(text);
}
