/* --local-input: merging the sorted lists of all nodes into one. */
#include <jansson.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/list/list.h"
#include "input/split.h"

typedef struct node_list {
    cursor in;
    size_t left;     /* files not yet joined */
    input_file next; /* the first of them */
    cursor evidence; /* of the tables from `table` on */
    size_t table;
} node_list;

typedef struct joining {
    input_list *joined;
    node_list *nodes;
    const char *const *names;
    uint32_t node_count;
    uint8_t *holders; /* of the file being joined */
    size_t site_capacity;
    json_t *site_numbers; /* by their holders */
} joining;

bool input_list_encode(const input_list *files, buffer *out, failure *why)
{
    buffer_put_u64(out, files->missing.count);
    for (size_t i = 0; i < files->missing.count; i++) {
        buffer_put_string(out, files->missing.items[i]);
    }
    buffer evidence = {0};
    for (size_t i = 0; i < files->table_count; i++) {
        table_evidence_encode(&files->evidence[i], &evidence);
    }
    buffer_put_u64(out, files->table_count);
    buffer_put_bytes(out, buffer_bytes(&evidence));
    out->failed |= evidence.failed;
    buffer_free(&evidence);
    buffer_put_u64(out, files->count);
    for (size_t i = 0; i < files->count; i++) {
        split_file_encode(&files->files[i], out);
    }
    return buffer_check(out, why);
}

/* Reads a node's missing arguments, and keeps in `missing` those that all nodes so far lack.
 * Both lists are sorted. */
static bool narrow_missing(cursor *in, bool first_node, string_list *missing, failure *why)
{
    string_list still = {0};
    size_t known = 0;
    bool ok = true;
    for (size_t left = cursor_count(in); ok && left > 0; left--) {
        const char *argument = cursor_string(in);
        while (known < missing->count && strcmp(missing->items[known], argument) < 0) {
            known++;
        }
        if (first_node ||
            (known < missing->count && strcmp(missing->items[known], argument) == 0)) {
            ok = string_list_add(&still, argument, why);
        }
    }
    string_list_free(missing);
    *missing = still;
    return ok;
}

static bool load_next(node_list *node, failure *why)
{
    if (node->left > 0) {
        node->next = split_file_decode(&node->in);
    }
    return cursor_check(&node->in, "a node's list of files", why);
}

static bool open_lists(joining *state, const mr_bytes *node_lists, failure *why)
{
    string_list *missing = &state->joined->missing;
    for (uint32_t i = 0; i < state->node_count; i++) {
        node_list *node = &state->nodes[i];
        node->in = cursor_over(node_lists[i]);
        if (!narrow_missing(&node->in, i == 0, missing, why)) {
            return false;
        }
        size_t tables = cursor_u32(&node->in);
        if (i == 0 && !input_list_set_table_count(state->joined, tables, why)) {
            return false;
        }
        node->evidence = cursor_over(cursor_bytes(&node->in));
        node->left = cursor_count(&node->in);
        if (!load_next(node, why)) {
            return false;
        }
    }
    return missing->count == 0 || refuse(why, "cannot read %s: no node has it", missing->items[0]);
}

/* The site whose nodes are `holders`, made if it is new. */
static bool find_site(joining *state, uint32_t *site, failure *why)
{
    input_list *joined = state->joined;
    size_t size = joined->site_size;
    const char *key = (const char *)state->holders;
    const json_t *known = json_object_getn(state->site_numbers, key, size);
    if (known != NULL) {
        *site = (uint32_t)json_integer_value(known);
        return true;
    }
    uint8_t *sites =
        array_grow(joined->sites, &state->site_capacity, joined->site_count + 1, size, why);
    if (sites == NULL) {
        return false;
    }
    joined->sites = sites;
    *site = joined->site_count++;
    memcpy(sites + *site * size, state->holders, size);
    return json_object_setn_new_nocheck(state->site_numbers, key, size, json_integer(*site)) == 0 ||
           fail_memory(why);
}

/* The first node that has the least path; the node count once all lists are used up. */
static uint32_t next_holder(const joining *state)
{
    uint32_t best = state->node_count;
    for (uint32_t i = 0; i < state->node_count; i++) {
        if (state->nodes[i].left > 0 &&
            (best == state->node_count ||
             input_file_compare(&state->nodes[i].next, &state->nodes[best].next) < 0)) {
            best = i;
        }
    }
    return best;
}

/* A node's evidence of a table counts from its first file of that table. */
static bool join_evidence(input_list *joined, node_list *node, failure *why)
{
    bool ok = true;
    for (; ok && node->table <= node->next.table && node->table < joined->table_count;
         node->table++) {
        ok = table_evidence_merge(&joined->evidence[node->table], &node->evidence, why);
    }
    return ok;
}

static bool join_file(joining *state, uint32_t first, failure *why)
{
    input_file file = state->nodes[first].next;
    memset(state->holders, 0, state->joined->site_size);
    for (uint32_t i = first; i < state->node_count; i++) {
        node_list *node = &state->nodes[i];
        if (node->left == 0 || input_file_compare(&node->next, &file) != 0) {
            continue;
        }
        if (node->next.size != file.size || node->next.fingerprint != file.fingerprint) {
            return refuse(why,
                          "%s differs in %s between the nodes %s and %s: the same path must be "
                          "the same file on every node that has it",
                          file.path, node->next.size != file.size ? "size" : "content",
                          state->names[first], state->names[i]);
        }
        file.oldest = min_u64(file.oldest, node->next.oldest);
        file.newest = max_u64(file.newest, node->next.newest);
        state->holders[i / 8] |= (uint8_t)(1U << i % 8);
        node->left--;
        if (!join_evidence(state->joined, node, why) || !load_next(node, why)) {
            return false;
        }
    }
    return find_site(state, &file.site, why) && input_list_add(state->joined, &file, why);
}

input_list *input_list_join(const mr_bytes *node_lists, const char *const *node_names,
                            uint32_t nodes, failure *why)
{
    size_t site_size = nodes / 8 + 1;
    joining state = {
        .joined = array_new(1, sizeof *state.joined, why),
        .nodes = array_new(nodes, sizeof *state.nodes, why),
        .names = node_names,
        .node_count = nodes,
        .site_numbers = json_object(),
        .holders = array_new(site_size, 1, why),
    };
    bool ok = state.joined != NULL && state.nodes != NULL && state.holders != NULL &&
              (state.site_numbers != NULL || fail_memory(why));
    if (ok) {
        state.joined->node_local = true;
        state.joined->site_size = site_size;
        ok = open_lists(&state, node_lists, why);
    }
    for (uint32_t first; ok && (first = next_holder(&state)) < nodes;) {
        ok = join_file(&state, first, why);
    }
    free(state.nodes);
    free(state.holders);
    json_decref(state.site_numbers);
    if (!ok) {
        input_list_free(state.joined);
        return NULL;
    }
    return state.joined;
}
