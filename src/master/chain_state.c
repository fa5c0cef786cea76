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
    *state = (chain_state){0};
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

bool chain_state_encode(const chain_state *state, buffer *out, failure *why)
{
    buffer known = {0};
    buffer totals = {0};
    globals_encode(&state->known, &known);
    counters_encode(&state->totals, &totals);
    buffer_put_u64(out, state->stage);
    buffer_put_u64(out, state->maker);
    buffer_put_bytes(out, buffer_bytes(&state->rounds));
    buffer_put_bytes(out, buffer_bytes(&known));
    buffer_put_bytes(out, buffer_bytes(&totals));
    buffer_put_u64(out, state->rows.count);
    for (uint32_t i = 0; i < state->rows.count; i++) {
        buffer_put_string(out, strrchr(state->rows.parts[i].path, '/') + 1);
        part_summary_encode(&state->rows.parts[i].summary, out);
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
    state->maker = cursor_u32(&in);
    mr_bytes rounds = cursor_bytes(&in);
    buffer_append(&state->rounds, rounds.data, rounds.size);
    bool ok = buffer_check(&state->rounds, why) &&
              globals_aggregate_encoded(&state->known, cursor_bytes(&in), why) &&
              counters_add_encoded(&state->totals, cursor_bytes(&in), why) &&
              pass_output_init(&state->rows, (uint32_t)cursor_count(&in), why);
    for (uint32_t i = 0; ok && i < state->rows.count; i++) {
        finished_part *part = &state->rows.parts[i];
        part->path = string_format(why, "%s/%s", folder, cursor_string(&in));
        part_summary_decode(&in, &part->summary);
        ok = part->path != NULL;
    }
    return ok && cursor_check(&in, "the saved state of a chain", why);
}
