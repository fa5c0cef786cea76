/* Counts words. Map emits each word with a 1, and the engine adds up the numbers of each word. */
#include "jobs.h"

static void map(mr_task *task, mr_bytes text)
{
    mr_check_encoding(task, text);
    int64_t words = 0;
    mr_word_batch batch;
    while (mr_next_words(task, mr_state(task), &text, &batch)) {
        mr_emit_spans(task, batch.text, batch.spans, batch.count, 1);
        words += (int64_t)batch.count;
    }
    mr_count(task, "words", words);
}

/* Runs on every rank, once the options are known. */
static void setup(mr_job *job)
{
    mr_job_set_state(job, mr_words_from_options(job, MR_SPACE_WORDS), mr_words_free);
}

mr_job *wordcount_job(void)
{
    mr_job *job = mr_job_new("wordcount");
    mr_job_set_help(job, "Count how often each word occurs.",
                    "millrace wordcount --ranks 4 books -o counts.h5\n"
                    "millrace wordcount --words letters --lower notes.txt");
    mr_words_add_options(job, MR_SPACE_WORDS);
    mr_job_add_column_option(job);
    mr_job_set_setup(job, setup);
    mr_job_set_block_map(job, map);
    mr_job_set_aggregate(job, MR_SUM);
    return job;
}
