/* Counts k-mers. Short ones are few, and the engine's hash table adds them up. Longer ones would
 * outgrow any cache, so a first stage groups and counts them by minimizer, and a second puts them
 * in order. They stay packed until the last reduce spells them out. */
#include "jobs.h"
#include "kmer/superkmer.h"
#include "setup.h"

enum {
    BATCH = 256,
    COMMON_COUNTS = 1024
};

typedef struct counting {
    kmer_rules rules;
    int64_t least_count;
    char letters[256][4]; /* of each byte of a key */
    mr_span spans[BATCH];
    char keys[BATCH][KMER_KEY_ROOM];
    superkmer_splitter splitter;
    kmer_counts counts;
    int64_t spectrum[COMMON_COUNTS]; /* how many k-mers of this partition have each count */
} counting;

static void read_sequences(mr_task *task, mr_source *source)
{
    const counting *job = mr_state(task);
    sequences_read(task, source, job->rules.k);
}

static void emit_each_kmer(mr_task *task, counting *job, mr_bytes codes)
{
    kmer_window window = kmer_window_for(job->rules);
    size_t count = 0;
    for (size_t i = 0; i < codes.size; i++) {
        kmer_window_push(&window, (uint8_t)codes.data[i], false);
        kmer_store(kmer_window_get(&window, false), job->keys[count]);
        count += i + 1 >= job->rules.k;
        if (count == BATCH || i + 1 == codes.size) {
            mr_emit_spans(task, mr_bytes_of(job->keys, sizeof job->keys), job->spans, count, 1);
            count = 0;
        }
    }
}

static void map(mr_task *task, mr_bytes codes)
{
    counting *job = mr_state(task);
    const size_t k = job->rules.k;
    size_t total = 0;
    for (size_t at = 0; at < codes.size;) {
        const char *start = codes.data + at;
        const char *gap = memchr(start, BASE_GAP, codes.size - at);
        mr_bytes bases = mr_bytes_of(start, gap != NULL ? (size_t)(gap - start) : codes.size - at);
        at += bases.size + 1;
        if (bases.size < k) {
            continue;
        }
        if (k < SHORTEST_IN_SUPERKMERS) {
            emit_each_kmer(task, job, bases);
        } else {
            superkmer_emit(task, &job->splitter, k, bases);
        }
        total += bases.size - k + 1;
    }
    mr_count(task, "kmers", (int64_t)total);
}

static void count_superkmers(mr_task *task, mr_bytes minimizer, mr_values *runs)
{
    (void)minimizer;
    counting *job = mr_state(task);
    superkmer_count(task, &job->counts, job->rules, job->least_count, runs);
}

static int64_t add_up(mr_values *counts)
{
    int64_t total = 0;
    for (mr_bytes count; mr_next_value(counts, &count);) {
        total += mr_as_int(count);
    }
    return total;
}

static void add_to_spectrum(mr_task *task, mr_bytes key, mr_values *counts)
{
    (void)key;
    counting *job = mr_state(task);
    int64_t total = add_up(counts);
    if (total < COMMON_COUNTS) {
        job->spectrum[total] += total >= job->least_count;
    } else if (total >= job->least_count) {
        mr_emit_int(task, mr_bytes_of(&total, sizeof total), 1);
    }
}

static void emit_spectrum(mr_task *task)
{
    counting *job = mr_state(task);
    for (int64_t count = 0; count < COMMON_COUNTS; count++) {
        if (job->spectrum[count] > 0) {
            mr_emit_int(task, mr_bytes_of(&count, sizeof count), job->spectrum[count]);
        }
        job->spectrum[count] = 0;
    }
}

static void emit_letters(mr_task *task, mr_bytes key, mr_values *counts)
{
    const counting *job = mr_state(task);
    int64_t total = add_up(counts);
    if (total >= job->least_count) {
        char letters[4 * KMER_KEY_ROOM];
        for (size_t i = 0; i < key.size; i++) {
            memcpy(letters + 4 * i, job->letters[(uint8_t)key.data[i]], 4);
        }
        mr_emit_int(task, mr_bytes_of(letters, job->rules.k), total);
    }
}

static void fill_tables(counting *job)
{
    for (unsigned byte = 0; byte < 256; byte++) {
        for (unsigned base = 0; base < 4; base++) {
            job->letters[byte][base] = "ACGT"[byte >> (6 - 2 * base) & 3];
        }
    }
    for (uint32_t i = 0; i < BATCH; i++) {
        uint32_t start = i * KMER_KEY_ROOM;
        job->spans[i] = (mr_span){start, start + (uint32_t)kmer_key_size(job->rules)};
    }
}

static void setup(mr_job *job)
{
    counting *state = job_new_state(job, sizeof *state, free);
    if (state == NULL) {
        return;
    }
    if (!job_has_option(job, "length")) {
        mr_job_refuse(job, "give the length of a k-mer, such as -k 31");
    }
    state->rules.k = (size_t)mr_job_int_option(job, "length", 1, LONGEST_KMER, 1);
    state->rules.canonical = job_has_option(job, "canonical");
    state->least_count = mr_job_int_option(job, "min-count", 1, INT64_MAX, 1);
    fill_tables(state);

    mr_job_set_map(job, map);
    mr_job *totals = job;
    if (state->rules.k < SHORTEST_IN_SUPERKMERS) {
        mr_job_set_aggregate(job, MR_SUM);
    } else {
        mr_job_set_reduce(job, count_superkmers);
        mr_job_set_result_types(job, MR_BYTES, MR_INT64);
        totals = mr_job_add_stage(job, "order");
    }
    if (job_has_option(job, "spectrum")) {
        mr_job_set_reduce(totals, add_to_spectrum);
        mr_job_set_hooks(totals, MR_REDUCE, NULL, emit_spectrum);
        mr_job_set_result_types(totals, MR_INT64, MR_INT64);
        mr_job_set_aggregate(mr_job_add_stage(job, "spectrum"), MR_SUM);
    } else {
        mr_job_set_reduce(totals, emit_letters);
    }
}

mr_job *kmer_job(void)
{
    mr_job *job = mr_job_new("kmer");
    mr_job_set_help(job, "Count the k-mers of FASTA and FASTQ files.",
                    "millrace kmer --ranks 4 -k 31 --canonical reads/ -o counts\n"
                    "millrace kmer -k 6 genome.fa.gz");
    mr_job_add_option(job, "length", 'k', "K", "Bases in a k-mer, from 1 to 63 (required)");
    mr_job_add_option(job, "canonical", 'C', NULL,
                      "Count a k-mer and its reverse complement as the lesser of the two");
    mr_job_add_option(job, "min-count", 0, "N", "Leave out k-mers that occur fewer than N times");
    mr_job_add_option(job, "spectrum", 0, NULL, "Give each count, and how many k-mers have it");
    mr_job_set_setup(job, setup);
    mr_job_set_reader(job, read_sequences, MR_BYTE_RANGES);
    return job;
}
