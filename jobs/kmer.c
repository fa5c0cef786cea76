/* Counts k-mers. A key is a k-mer packed at two bits a base, first base in the highest bits, so
 * that keys sort as their letters do. Reduce spells them out. */
#include <stdlib.h>

#include "jobs.h"
#include "kmer_reader.h"

enum {
    LONGEST_KMER = 63,
    BATCH = 1024,
    KEY_STRIDE = 16,
};

typedef struct counting {
    size_t k;
    bool canonical;
    int64_t least_count;
    char letters[256][4]; /* of each byte of a key */
    mr_span spans[BATCH];
    char keys[BATCH][KEY_STRIDE];
} counting;

static void read_sequences(mr_task *task, mr_source *source)
{
    const counting *job = mr_state(task);
    sequences_read(task, source, job->k);
}

static inline void store_big_endian(char *to, uint64_t bits)
{
    bits = __builtin_bswap64(bits);
    memcpy(to, &bits, sizeof bits);
}

/* The latest k bases and their reverse complement, each in the highest bits of `high`, `low`. */
typedef struct strand {
    uint64_t high;
    uint64_t low;
} strand;

/* Packs the k-mers of `codes`, of which there are at most BATCH, and returns how many. With a
 * constant `wide` that is false, the low words compile away. */
static inline __attribute__((always_inline)) size_t pack(counting *job, mr_bytes codes, bool wide)
{
    const size_t k = job->k;
    const unsigned last_base = (unsigned)((wide ? 128 : 64) - 2 * k);
    const uint64_t mask = UINT64_MAX << last_base;
    const uint64_t never_reverse = job->canonical ? 0 : UINT64_MAX;
    strand forward = {0};
    strand reverse = {0};
    size_t count = 0;
    size_t run = 0;
    for (size_t i = 0; i < codes.size; i++) {
        uint64_t base = (uint64_t)codes.data[i] & 3;
        run = codes.data[i] == BASE_GAP ? 0 : run + 1;
        if (wide) {
            forward = (strand){forward.high << 2 | forward.low >> 62,
                               forward.low << 2 | base << last_base};
            reverse = (strand){reverse.high >> 2 | ~base << 62,
                               (reverse.low >> 2 | reverse.high << 62) & mask};
        } else {
            forward.high = forward.high << 2 | base << last_base;
            reverse.high = (reverse.high >> 2 | ~base << 62) & mask;
        }
        uint64_t rival = reverse.high | never_reverse;
        bool reversed = (rival < forward.high) | (wide & (rival == forward.high) &
                                                  ((reverse.low | never_reverse) < forward.low));
        store_big_endian(job->keys[count], reversed ? reverse.high : forward.high);
        if (wide) {
            store_big_endian(job->keys[count] + 8, reversed ? reverse.low : forward.low);
        }
        count += run >= k;
    }
    return count;
}

static void map(mr_task *task, mr_bytes codes)
{
    counting *job = mr_state(task);
    size_t total = 0;
    for (size_t done = 0; done + job->k <= codes.size; done += BATCH) {
        size_t most = BATCH + job->k - 1;
        mr_bytes part =
            mr_bytes_of(codes.data + done, codes.size - done < most ? codes.size - done : most);
        size_t count = job->k > 32 ? pack(job, part, true) : pack(job, part, false);
        mr_emit_spans(task, mr_bytes_of(job->keys, sizeof job->keys), job->spans, count, 1);
        total += count;
    }
    mr_count(task, "kmers", (int64_t)total);
}

static void reduce(mr_task *task, mr_bytes key, mr_values *values)
{
    const counting *job = mr_state(task);
    mr_bytes count;
    if (!mr_next_value(values, &count) || mr_as_int(count) < job->least_count) {
        return;
    }
    char letters[4 * KEY_STRIDE];
    for (size_t i = 0; i < key.size; i++) {
        memcpy(letters + 4 * i, job->letters[(uint8_t)key.data[i]], 4);
    }
    mr_emit(task, mr_bytes_of(letters, job->k), count);
}

static void setup(mr_job *job)
{
    counting *state = calloc(1, sizeof *state);
    if (state == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    mr_job_set_state(job, state, free);
    if (mr_job_option(job, "length") == NULL) {
        mr_job_refuse(job, "give the length of a k-mer, such as -k 31");
    }
    state->k = (size_t)mr_job_int_option(job, "length", 1, LONGEST_KMER, 1);
    state->canonical = mr_job_option(job, "canonical") != NULL;
    state->least_count = mr_job_int_option(job, "min-count", 1, INT64_MAX, 1);
    for (unsigned byte = 0; byte < 256; byte++) {
        for (unsigned base = 0; base < 4; base++) {
            state->letters[byte][base] = "ACGT"[byte >> (6 - 2 * base) & 3];
        }
    }
    for (uint32_t i = 0; i < BATCH; i++) {
        state->spans[i] = (mr_span){i * KEY_STRIDE, i * KEY_STRIDE + (uint32_t)(state->k + 3) / 4};
    }
}

mr_job *kmer_job(void)
{
    mr_job *job = mr_job_new("kmer");
    mr_job_set_help(job, "Count the k-mers of FASTA and FASTQ files.",
                    "mpirun -np 4 millrace kmer -k 31 --canonical reads/ -o counts\n"
                    "millrace kmer -k 6 genome.fa.gz");
    mr_job_add_option(job, "length", 'k', "K", "Bases in a k-mer, from 1 to 63 (required)");
    mr_job_add_option(job, "canonical", 'C', NULL,
                      "Count a k-mer and its reverse complement as the lesser of the two");
    mr_job_add_option(job, "min-count", 0, "N", "Leave out k-mers that occur fewer than N times");
    mr_job_set_setup(job, setup);
    mr_job_set_reader(job, read_sequences, MR_BYTE_RANGES);
    mr_job_set_map(job, map);
    mr_job_set_aggregate(job, MR_SUM);
    mr_job_set_reduce(job, reduce);
    return job;
}
