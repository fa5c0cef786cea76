#include "master/chain_state.h"

#include <stdlib.h>

#include "base/array.h"

void pass_output_free(pass_output *output)
{
    for (uint32_t i = 0; i < output->count; i++) {
        free(output->parts[i].path);
    }
    free(output->parts);
    free(output->holders);
    *output = (pass_output){0};
}

bool pass_output_init(pass_output *output, uint32_t count, failure *why)
{
    output->parts = array_new(count, sizeof *output->parts, why);
    output->holders = array_new(count, sizeof *output->holders, why);
    bool ok = output->parts != NULL && output->holders != NULL;
    output->count = ok ? count : 0;
    return ok;
}

void chain_state_free(chain_state *state)
{
    buffer_free(&state->rounds);
    globals_free(&state->known);
    counters_free(&state->totals);
    pass_output_free(&state->rows);
    for (size_t i = 0; i < state->cache_count; i++) {
        pass_output_free(&state->caches[i]);
    }
    free(state->caches);
    *state = (chain_state){0};
}

const pass_output *chain_state_rows_of(const chain_state *state, uint32_t stage)
{
    for (size_t i = 0; i <= state->cache_count; i++) {
        const pass_output *rows = chain_state_output(state, i);
        if (rows->stage == stage && rows->count > 0) {
            return rows;
        }
    }
    return NULL;
}

uint64_t chain_state_round(const chain_state *state, uint32_t stage)
{
    uint64_t round = 0;
    if (stage < state->rounds.size / sizeof round) {
        memcpy(&round, state->rounds.data + stage * sizeof round, sizeof round);
    }
    return round;
}

bool chain_state_count_round(chain_state *state, uint32_t stage, failure *why)
{
    uint64_t round = chain_state_round(state, stage) + 1;
    const uint64_t none = 0;
    while (state->rounds.size / sizeof round <= stage && !state->rounds.failed) {
        buffer_append(&state->rounds, &none, sizeof none);
    }
    if (!buffer_check(&state->rounds, why)) {
        return false;
    }
    memcpy(state->rounds.data + stage * sizeof round, &round, sizeof round);
    return true;
}

static void encode_rows(const pass_output *rows, buffer *out)
{
    buffer_put_u64(out, rows->stage);
    buffer_put_u64(out, rows->id);
    buffer_put_u64(out, rows->storage);
    buffer_put_u64(out, rows->has_commit_markers);
    buffer_put_u64(out, rows->count);
    for (uint32_t i = 0; i < rows->count; i++) {
        buffer_put_string(out, rows->parts[i].path);
        part_summary_encode(&rows->parts[i].summary, out);
    }
}

static bool decode_rows(cursor *in, const char *folder, pass_output *rows, failure *why)
{
    rows->stage = cursor_u32(in);
    rows->id = cursor_u64(in);
    rows->storage = (row_storage)cursor_u32(in);
    rows->has_commit_markers = cursor_u64(in) != 0;
    bool ok = pass_output_init(rows, (uint32_t)cursor_count(in), why);
    for (uint32_t i = 0; ok && i < rows->count; i++) {
        finished_part *part = &rows->parts[i];
        const char *path = cursor_string(in);
        part->path = folder != NULL ? string_format(why, "%s/%s", folder, basename(path))
                                    : string_copy(path, why);
        part_summary_decode(in, &part->summary);
        ok = part->path != NULL;
    }
    return ok;
}

bool chain_state_encode(const chain_state *state, buffer *out, failure *why)
{
    buffer known = {0};
    buffer totals = {0};
    globals_encode(&state->known, &known);
    counters_encode(&state->totals, &totals);
    buffer_put_u64(out, state->stage);
    buffer_put_bytes(out, buffer_bytes(&state->rounds));
    buffer_put_bytes(out, buffer_bytes(&known));
    buffer_put_bytes(out, buffer_bytes(&totals));
    encode_rows(&state->rows, out);
    for (size_t i = 0; i < state->cache_count; i++) {
        encode_rows(&state->caches[i], out);
    }
    bool ok = buffer_check(&known, why) && buffer_check(&totals, why) && buffer_check(out, why);
    buffer_free(&known);
    buffer_free(&totals);
    return ok;
}

bool chain_state_decode(mr_bytes encoded, const char *folder, chain_state *state, failure *why)
{
    cursor in = cursor_over(encoded);
    state->stage = cursor_u32(&in);
    mr_bytes rounds = cursor_bytes(&in);
    buffer_append(&state->rounds, rounds.data, rounds.size);
    bool ok = buffer_check(&state->rounds, why) &&
              globals_aggregate_encoded(&state->known, cursor_bytes(&in), why) &&
              counters_add_encoded(&state->totals, cursor_bytes(&in), why) &&
              decode_rows(&in, folder, &state->rows, why);
    while (ok && in.rest.size > 0 && !in.failed) {
        pass_output none = {0};
        ok = ARRAY_APPEND(state->caches, state->cache_count, state->cache_capacity, none, why) &&
             decode_rows(&in, folder, &state->caches[state->cache_count - 1], why);
    }
    return ok && cursor_check(&in, "the saved state of a chain", why);
}

bool chain_state_copy(const chain_state *state, chain_state *copy, failure *why)
{
    buffer encoded = {0};
    bool ok = chain_state_encode(state, &encoded, why) &&
              chain_state_decode(buffer_bytes(&encoded), NULL, copy, why);
    buffer_free(&encoded);
    return ok;
}
