#include "sort/sorter.h"

#include "base/array.h"
#include "sort/dense_prefix.h"

enum {
    FEW_ENTRIES = 24, /* insertion beats a radix pass up to here */
    FEW_KEYS = 6,     /* and whole comparisons beat loading new prefixes */
    MOST_DIGIT_BITS = 13,
    TAIL_BYTES = 3,
    DEEP_LEVEL = 3, /* from here on, even few keys first skip all that they share */
    /* Keys that differ a little at every depth would otherwise recurse once for every 7 bytes. */
    MOST_LEVELS = 24,
    PREFETCH_AHEAD = 16,
};

#define COUNTS_SIZE (sizeof(uint32_t) << MOST_DIGIT_BITS)

static sort_entry *spare_of(const sorter *sort)
{
    return sort->entries + sort->capacity;
}

static inline mr_bytes key_of(const sorter *sort, const sort_entry *entry)
{
    return record_at(sort->base + entry->offset).key;
}

bool sorter_begin(sorter *sort, const key_order *order, const char *base, size_t capacity,
                  failure *why)
{
    size_t needed = COUNTS_SIZE + capacity * SORT_BYTES_PER_RECORD;
    /* Partitions are of like size, and untouched memory is free: leave room for the next one. */
    if (needed > sort->memory.size && !region_ensure(&sort->memory, needed + needed / 2, why)) {
        return false;
    }
    sort->order = order;
    sort->base = base;
    sort->entries = (sort_entry *)(void *)(sort->memory.data + COUNTS_SIZE);
    sort->count = sort->bytes = 0;
    sort->capacity = capacity;
    return true;
}

void sorter_release(sorter *sort)
{
    region_free(&sort->memory);
    *sort = (sorter){0};
}

/* As bytes_prefix, for the three bytes after the first prefix. */
static inline uint32_t tail_of(mr_bytes key)
{
    if (key.size <= PREFIX_BYTES) {
        return 0;
    }
    size_t left = min_u64(key.size - PREFIX_BYTES, TAIL_BYTES + 1);
    uint32_t ending;
    memcpy(&ending, key.data + PREFIX_BYTES + left - sizeof ending, sizeof ending);
    uint32_t bytes = __builtin_bswap32(ending) << (8 * (sizeof ending - left));
    return (bytes & ~UINT32_C(0xff)) | (left > TAIL_BYTES ? PREFIX_BYTES + 1 : (uint32_t)left);
}

bool sorter_add(sorter *sort, mr_bytes records, failure *why)
{
    const key_order order = *sort->order;
    const size_t least_key = type_is_number(order.type) ? sizeof(uint64_t) : 0;
    const char *end = records.data + records.size;
    sort_entry *entry = sort->entries + sort->count;
    for (const char *at = records.data; at < end;) {
        record pair;
        const char *next = record_parse(at, end, &pair);
        if (next == NULL || pair.key.size < least_key || entry == spare_of(sort)) {
            return records_are_malformed(why);
        }
        *entry++ = (sort_entry){
            key_prefix(&order, pair.key), (uint32_t)(at - sort->base), {tail_of(pair.key)}};
        at = next;
    }
    sort->count = (size_t)(entry - sort->entries);
    sort->bytes += records.size;
    return true;
}

static inline void insert_by_prefix(sort_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        sort_entry moving = entries[i];
        size_t place = i;
        for (; place > 0 && entries[place - 1].prefix > moving.prefix; place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = moving;
    }
}

/* Most significant digit first. Each digit is cut from the span of prefixes that is really there,
 * so shared leading bits cost nothing. */
static void sort_by_prefix(const sorter *sort, sort_entry *entries, size_t count)
{
    if (count <= FEW_ENTRIES) {
        insert_by_prefix(entries, count);
        return;
    }
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = min_u64(least, entries[i].prefix);
        most = max_u64(most, entries[i].prefix);
    }
    if (least == most) {
        return;
    }
    int span_bits = 64 - __builtin_clzll(most - least);
    int digit_bits = (int)min_u64(MOST_DIGIT_BITS, (uint64_t)(65 - __builtin_clzll(count)));
    int shift = span_bits > digit_bits ? span_bits - digit_bits : 0;
    size_t buckets = ((most - least) >> shift) + 1;

    uint32_t *starts = (uint32_t *)(void *)sort->memory.data;
    memset(starts, 0, buckets * sizeof *starts);
    sort_entry *spare = spare_of(sort);
    for (size_t i = 0; i < count; i++) {
        spare[i] = entries[i];
        starts[(entries[i].prefix - least) >> shift]++;
    }
    uint32_t total = 0;
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        uint32_t size = starts[bucket];
        starts[bucket] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) {
        entries[starts[(spare[i].prefix - least) >> shift]++] = spare[i];
    }

    /* Large buckets recurse; one insertion pass finishes each stretch of small ones between. */
    size_t stretch = 0;
    for (size_t i = 0; i + FEW_ENTRIES < count;) {
        uint64_t digit = (entries[i].prefix - least) >> shift;
        size_t end = i + FEW_ENTRIES;
        if ((entries[end].prefix - least) >> shift != digit) {
            i++;
            continue;
        }
        while (end < count && (entries[end].prefix - least) >> shift == digit) {
            end++;
        }
        insert_by_prefix(entries + stretch, i - stretch);
        sort_by_prefix(sort, entries + i, end - i);
        stretch = i = end;
    }
    insert_by_prefix(entries + stretch, count - stretch);
}

static inline bool is_before(const sorter *sort, const sort_entry *a, const sort_entry *b)
{
    return key_compare(sort->order, key_of(sort, a), key_of(sort, b)) < 0;
}

static void merge_sort(const sorter *sort, sort_entry *entries, size_t count)
{
    if (count < 2) {
        return;
    }
    size_t half = count / 2;
    merge_sort(sort, entries, half);
    merge_sort(sort, entries + half, count - half);
    if (!is_before(sort, &entries[half], &entries[half - 1])) {
        return;
    }
    sort_entry *left = memcpy(spare_of(sort), entries, half * sizeof *entries);
    const sort_entry *left_end = left + half;
    const sort_entry *right = entries + half;
    for (sort_entry *out = entries; left < left_end; out++) {
        *out = right < entries + count && is_before(sort, right, left) ? *right++ : *left++;
    }
}

static void sort_by_comparing(const sorter *sort, sort_entry *entries, size_t count)
{
    merge_sort(sort, entries, count);
    for (size_t i = 0; i < count; i++) {
        entries[i].repeats_key =
            i > 0 && mr_equal(key_of(sort, &entries[i - 1]), key_of(sort, &entries[i]));
    }
}

/* How many leading bytes all the keys share, given that they share `depth`. */
static size_t shared_depth(const sorter *sort, const sort_entry *entries, size_t count,
                           size_t depth)
{
    mr_bytes first = key_of(sort, &entries[0]);
    size_t shared = first.size;
    for (size_t i = 1; i < count && shared > depth; i++) {
        mr_bytes key = key_of(sort, &entries[i]);
        size_t limit = min_u64(shared, key.size);
        shared = depth;
        while (shared + 8 <= limit &&
               load_u64(key.data + shared) == load_u64(first.data + shared)) {
            shared += 8;
        }
        while (shared < limit && key.data[shared] == first.data[shared]) {
            shared++;
        }
    }
    return shared;
}

static void sort_from_depth(const sorter *sort, sort_entry *entries, size_t count,
                            size_t next_depth, int level);

/* For keys that share their first `depth` bytes. */
static void break_ties(const sorter *sort, sort_entry *entries, size_t count, size_t depth,
                       int level)
{
    if (level == 1) {
        for (size_t i = 0; i < count; i++) {
            entries[i].prefix = entries[i].tail;
        }
        sort_from_depth(sort, entries, count, depth + TAIL_BYTES, level);
        return;
    }
    if (level > MOST_LEVELS) {
        sort_by_comparing(sort, entries, count);
        return;
    }
    for (size_t i = 0; i < min_u64(count, PREFETCH_AHEAD); i++) {
        __builtin_prefetch(sort->base + entries[i].offset);
    }
    if (count > FEW_KEYS || level >= DEEP_LEVEL) {
        depth = shared_depth(sort, entries, count, depth);
    }
    for (size_t i = 0; i < count; i++) {
        entries[i].prefix = bytes_prefix(key_of(sort, &entries[i]), depth);
    }
    sort_from_depth(sort, entries, count, depth + PREFIX_BYTES, level);
}

static inline bool tails_settle_it(const sort_entry *entries, size_t count)
{
    uint32_t differences = 0;
    for (size_t i = 1; i < count; i++) {
        differences |= entries[i].tail ^ entries[0].tail;
    }
    return differences == 0 && prefix_ends_key(entries[0].tail);
}

/* The entries' prefixes cover their keys up to `next_depth`. */
static void sort_from_depth(const sorter *sort, sort_entry *entries, size_t count,
                            size_t next_depth, int level)
{
    sort_by_prefix(sort, entries, count);
    bool prefix_is_key = type_is_number(sort->order->type);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        uint64_t prefix = entries[first].prefix;
        while (end < count && entries[end].prefix == prefix) {
            end++;
        }
        if (end - first == 1 || prefix_is_key || prefix_ends_key(prefix) ||
            (level == 0 && tails_settle_it(entries + first, end - first))) {
            for (size_t i = first; i < end; i++) {
                entries[i].repeats_key = i > first;
            }
        } else {
            break_ties(sort, entries + first, end - first, next_depth, level + 1);
        }
    }
}

static void sort_by_dense_prefix(const sorter *sort)
{
    sort_entry *entries = sort->entries;
    sort_by_prefix(sort, entries, sort->count);
    for (size_t first = 0, end = 1; first < sort->count; first = end++) {
        while (end < sort->count && entries[end].prefix == entries[first].prefix) {
            end++;
        }
        if (end - first == 1) {
            entries[first].repeats_key = false;
        } else {
            break_ties(sort, entries + first, end - first, 0, DEEP_LEVEL);
        }
    }
}

void sorter_sort(sorter *sort)
{
    if (sort->order->compare != NULL) {
        sort_by_comparing(sort, sort->entries, sort->count);
    } else if (!type_is_number(sort->order->type) && make_prefixes_dense(sort)) {
        sort_by_dense_prefix(sort);
    } else {
        sort_from_depth(sort, sort->entries, sort->count, PREFIX_BYTES, 0);
    }
}
