/* A whole program that counts words. mr_main gives it every common option. */
#include <millrace/millrace.h>

static void map(mr_task *task, mr_bytes text)
{
    mr_word_batch batch;
    while (mr_next_words(task, mr_state(task), &text, &batch)) {
        mr_emit_spans(task, batch.text, batch.spans, batch.count, 1);
    }
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("wordcount");
    mr_job_set_state(job, mr_words_new(job, MR_SPACE_WORDS, false), mr_words_free);
    mr_job_set_block_map(job, map);
    mr_job_set_aggregate(job, MR_SUM);
    return mr_main(job, argc, argv);
}
