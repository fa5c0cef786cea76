/* A tree of losers over the first bytes of each input's next key. */
#include "result/read/merge.h"

#include <stdlib.h>

#include "base/array.h"

typedef struct lane {
    merge_input input;
    row_source *source;
    const record *row; /* NULL after the last */
    const record *end; /* of the batch */
} lane;

/* Most matches are decided by `prefix`, without a look at the rows. */
typedef struct contender {
    uint64_t prefix;
    size_t lane;
} contender;

struct row_stream {
    result_schema schema;
    const spill_file *spilled;
    spill_file *owned;
    const interrupt *stop;
    lane *lanes;
    size_t lane_count;
    contender *losers; /* [0] is unused, and node N's children are 2N and 2N + 1 */
    size_t current;    /* the lane whose row was given last */
    bool merging;
    bool started;
    bool ended;
};

static bool refill(lane *from, failure *why)
{
    from->row = NULL;
    if (!from->source->fill(from->source, why)) {
        return false;
    }
    if (from->source->count > 0) {
        from->row = from->source->rows;
        from->end = from->row + from->source->count;
    } else {
        source_free(from->source);
        from->source = NULL;
    }
    return true;
}

static bool open_lane(row_stream *rows, size_t index, failure *why)
{
    lane *from = &rows->lanes[index];
    from->source = from->input.part != NULL
                       ? source_open(from->input.part, why)
                       : spill_source_open(rows->spilled, from->input.run, why);
    return from->source != NULL && refill(from, why);
}

static inline uint64_t prefix_of(const result_schema *schema, mr_bytes key)
{
    if (schema->order == ORDER_NUMERIC && type_is_number(schema->key)) {
        return numeric_rank(schema->key, key);
    }
    const unsigned char *bytes = (const unsigned char *)key.data;
    uint64_t prefix = 0;
    if (key.size >= sizeof prefix) {
        memcpy(&prefix, bytes, sizeof prefix);
        return __builtin_bswap64(prefix);
    }
    for (size_t i = 0; i < key.size; i++) {
        prefix |= (uint64_t)bytes[i] << (56 - 8 * i);
    }
    return prefix;
}

static inline contender contender_of(const row_stream *rows, size_t index)
{
    const record *row = rows->lanes[index].row;
    return (contender){row != NULL ? prefix_of(&rows->schema, row->key) : UINT64_MAX, index};
}

static bool wins_tie(const row_stream *rows, size_t a, size_t b)
{
    const record *first = rows->lanes[a].row;
    const record *second = rows->lanes[b].row;
    if (first == NULL || second == NULL) {
        return first != NULL;
    }
    int order = mr_compare(first->key, second->key);
    return order != 0 ? order < 0 : a < b;
}

/* Leaves the loser at `node`, and returns the winner. Masks spare an unpredictable branch. */
static inline contender play(const row_stream *rows, contender *node, contender rising)
{
    contender waiting = *node;
    bool swap = waiting.prefix < rising.prefix;
    if (__builtin_expect(waiting.prefix == rising.prefix, 0)) {
        swap = wins_tie(rows, waiting.lane, rising.lane);
    }
    uint64_t mask = 0 - (uint64_t)swap;
    uint64_t prefixes = (waiting.prefix ^ rising.prefix) & mask;
    size_t lanes = (waiting.lane ^ rising.lane) & mask;
    *node = (contender){waiting.prefix ^ prefixes, waiting.lane ^ lanes};
    return (contender){rising.prefix ^ prefixes, rising.lane ^ lanes};
}

static contender build_tree(row_stream *rows, size_t node)
{
    if (node >= rows->lane_count) {
        return contender_of(rows, node - rows->lane_count);
    }
    rows->losers[node] = build_tree(rows, 2 * node);
    return play(rows, &rows->losers[node], build_tree(rows, 2 * node + 1));
}

static inline void replay(row_stream *rows)
{
    contender rising = contender_of(rows, rows->current);
    for (size_t node = (rows->lane_count + rows->current) / 2; node > 0; node /= 2) {
        rising = play(rows, &rows->losers[node], rising);
    }
    rows->current = rising.lane;
}

static bool start(row_stream *rows, failure *why)
{
    rows->started = true;
    for (size_t i = 0; i < (rows->merging ? rows->lane_count : 1); i++) {
        if (!open_lane(rows, i, why)) {
            return false;
        }
    }
    if (rows->merging) {
        rows->current = build_tree(rows, 1).lane;
    }
    return true;
}

static inline bool advance(row_stream *rows, failure *why)
{
    lane *from = &rows->lanes[rows->current];
    if (++from->row == from->end && !(interrupt_check(rows->stop, why) && refill(from, why))) {
        return false;
    }
    if (rows->merging) {
        /* With many lanes the hardware loses track of where each will read next. */
        if (from->row != NULL && from->end - from->row > 4) {
            __builtin_prefetch(from->row + 4);
            __builtin_prefetch(from->row[2].key.data);
            __builtin_prefetch(from->row[1].value.data);
        }
        replay(rows);
    }
    return true;
}

bool row_stream_next(row_stream *rows, record *row, failure *why)
{
    bool ok = !rows->ended && (rows->started ? advance(rows, why) : start(rows, why));
    while (ok && rows->lanes[rows->current].row == NULL) {
        ok = !rows->merging && rows->current + 1 < rows->lane_count &&
             open_lane(rows, ++rows->current, why);
    }
    if (ok) {
        *row = *rows->lanes[rows->current].row;
    }
    rows->ended = !ok;
    return ok;
}

row_stream *merge_inputs(const merge_input *inputs, size_t count, const result_schema *schema,
                         const spill_file *spilled, failure *why)
{
    row_stream *rows = array_new(1, sizeof *rows, why);
    if (rows == NULL) {
        return NULL;
    }
    *rows = (row_stream){.schema = *schema,
                         .spilled = spilled,
                         .lanes = array_new(count, sizeof *rows->lanes, why),
                         .losers = array_new(count, sizeof *rows->losers, why),
                         .merging = count > 1 && schema_is_sorted(schema),
                         .ended = count == 0};
    if (rows->lanes == NULL || rows->losers == NULL) {
        row_stream_free(rows);
        return NULL;
    }
    rows->lane_count = count;
    for (size_t i = 0; i < count; i++) {
        rows->lanes[i].input = inputs[i];
    }
    return rows;
}

void merge_stop_on(row_stream *rows, const interrupt *stop)
{
    rows->stop = stop;
}

void merge_adopt_spill(row_stream *rows, spill_file *spilled)
{
    rows->owned = spilled;
}

void row_stream_free(row_stream *rows)
{
    if (rows == NULL) {
        return;
    }
    for (size_t i = 0; i < rows->lane_count; i++) {
        source_free(rows->lanes[i].source);
    }
    if (rows->owned != NULL) {
        spill_close(rows->owned);
        free(rows->owned);
    }
    free(rows->losers);
    free(rows->lanes);
    free(rows);
}
