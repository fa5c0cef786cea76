#include "kmer/superkmer.h"

enum {
    LONGEST_MINIMIZER = 13,
    LONGEST_RUN = UINT8_MAX /* in bases */
};

/* Shorter ones make longer runs, but more k-mers for each to count. */
static size_t minimizer_length(size_t k)
{
    return (k + 3) / 2 < LONGEST_MINIMIZER ? (k + 3) / 2 : LONGEST_MINIMIZER;
}

static inline uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* Hashes the m-mer that ends at each code. The offset keeps AAA..., which abounds, from winning. */
static void hash_each(mr_bytes codes, size_t m, uint32_t *hashes)
{
    const uint32_t mask = (UINT32_C(1) << 2 * m) - 1;
    const size_t first_base = 2 * m - 2;
    uint32_t forward = 0;
    uint32_t reverse = 0;
    for (size_t i = 0; i < codes.size; i++) {
        uint32_t base = (uint8_t)codes.data[i];
        forward = forward << 2 | base;
        reverse = reverse >> 2 | (base ^ 3) << first_base;
        hashes[i] = (lesser(forward & mask, reverse) ^ UINT32_C(0x2b5f1c6d)) * UINT32_C(0x9e3779b1);
    }
}

/* The least of each `width` hashes in a row, with no branch on their values. Cut into blocks of
 * that width, each row is the end of one block and the start of the next. */
static void find_least(const uint32_t *hashes, size_t rows, size_t width, uint32_t *least)
{
    for (size_t block = 0; block < rows; block += width) {
        uint32_t of_end = UINT32_MAX;
        for (size_t i = block + width; i-- > block;) {
            of_end = lesser(of_end, hashes[i]);
            least[i] = of_end;
        }
        uint32_t of_start = UINT32_MAX;
        size_t end = block + width < rows ? block + width : rows;
        for (size_t i = block + 1; i < end; i++) {
            of_start = lesser(of_start, hashes[i + width - 1]);
            least[i] = lesser(least[i], of_start);
        }
    }
}

static void emit_run(mr_task *task, uint32_t minimizer, const char *codes, size_t size)
{
    uint8_t run[1 + (LONGEST_RUN + 3) / 4];
    run[0] = (uint8_t)size;
    for (size_t i = 0; i < size; i += 4) {
        /* The last four overlap those before, so as to read nothing beyond. */
        size_t excess = i + 4 > size ? i + 4 - size : 0;
        uint32_t four;
        memcpy(&four, codes + i - excess, sizeof four);
        run[1 + i / 4] = (uint8_t)((four >> 8 * excess) * UINT32_C(0x01041040) >> 24);
    }
    mr_emit(task, mr_bytes_of(&minimizer, sizeof minimizer), mr_bytes_of(run, 1 + (size + 3) / 4));
}

void superkmer_emit(mr_task *task, superkmer_splitter *splitter, size_t k, mr_bytes codes)
{
    size_t m = minimizer_length(k);
    size_t kmers = codes.size - k + 1;
    hash_each(codes, m, splitter->hashes);
    find_least(splitter->hashes + m - 1, kmers, k - m + 1, splitter->least);

    uint32_t *starts = splitter->starts;
    size_t runs = 1;
    starts[0] = 0;
    for (uint32_t i = 1; i < kmers; i++) {
        starts[runs] = i;
        runs += splitter->least[i] != splitter->least[i - 1];
    }
    starts[runs] = (uint32_t)kmers;

    uint32_t most = (uint32_t)(LONGEST_RUN - k + 1);
    for (size_t i = 0; i < runs; i++) {
        for (uint32_t first = starts[i]; first < starts[i + 1]; first += most) {
            emit_run(task, splitter->least[first], codes.data + first,
                     lesser(starts[i + 1] - first, most) + k - 1);
        }
    }
}

KMER_INLINE void count_kmer(kmer_counts *counts, kmer bits, bool wide)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = bits.high ^ (bits.low ^ bits.low >> 32) * odd;
    uint32_t slot = (uint32_t)((mixed ^ mixed >> 32) * odd >> 48);
    for (; counts->slots[slot] != 0; slot = (slot + 1) % COUNT_SLOTS) {
        kmer_count *entry = &counts->entries[counts->slots[slot]];
        if (entry->bits.high == bits.high && (!wide || entry->bits.low == bits.low)) {
            entry->count++;
            return;
        }
    }
    counts->slots[slot] = (uint16_t)++counts->used;
    counts->entries[counts->used] = (kmer_count){bits, 1, slot};
}

KMER_INLINE void count_run(kmer_counts *counts, kmer_rules rules, const uint8_t *run, bool wide)
{
    const uint8_t *bases = run + 1;
    const size_t size = run[0];
    kmer_window window = kmer_window_for(rules);
    for (size_t i = 0; i < size; i++) {
        kmer_window_push(&window, (unsigned)bases[i / 4] >> i % 4 * 2 & 3U, wide);
        if (i + 1 >= rules.k) {
            count_kmer(counts, kmer_window_get(&window, wide), wide);
        }
    }
}

static void emit_counts(mr_task *task, kmer_counts *counts, kmer_rules rules, int64_t least_count)
{
    for (size_t i = 1; i <= counts->used; i++) {
        const kmer_count *entry = &counts->entries[i];
        counts->slots[entry->slot] = 0;
        if (entry->count >= least_count) {
            char key[KMER_KEY_ROOM];
            kmer_store(entry->bits, key);
            mr_emit_int(task, mr_bytes_of(key, kmer_key_size(rules)), entry->count);
        }
    }
    counts->used = 0;
}

void superkmer_count(mr_task *task, kmer_counts *counts, kmer_rules rules, int64_t least_count,
                     mr_values *runs)
{
    for (mr_bytes run; mr_next_value(runs, &run);) {
        if (counts->used + LONGEST_RUN > COUNT_ENTRIES) {
            least_count = 1;
            emit_counts(task, counts, rules, least_count);
        }
        if (rules.k > LONGEST_NARROW_KMER) {
            count_run(counts, rules, (const uint8_t *)run.data, true);
        } else {
            count_run(counts, rules, (const uint8_t *)run.data, false);
        }
    }
    emit_counts(task, counts, rules, least_count);
}
