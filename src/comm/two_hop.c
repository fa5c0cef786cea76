#include "comm/two_hop.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/region.h"
#include "comm/internal.h"

struct two_hop {
    const comm *ranks;
    uint32_t size;
    uint32_t row_length;
    uint32_t *places;  /* of each rank in the grid, row by row */
    uint32_t *holders; /* the rank at each place */
    uint32_t *relays;  /* for each place, the live rank of that row that serves that column */
    uint32_t *served;  /* the ranks for which this one relays */
    uint32_t served_count;
    int *cursors; /* for each peer, how far its message has been filled or read */
    int *relayed; /* bytes for each live rank of this row, and within that each served rank */

    /* MPI's while a step runs, and for ever if that is abandoned. */
    exchange_side send;
    exchange_side receive;
    region outgoing;
    region incoming;
};

/* Node by node, whichever way the launcher numbered the ranks. */
static void place_ranks(two_hop *route)
{
    const comm *ranks = route->ranks;
    int *next = route->cursors;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        next[ranks->nodes[rank] + 1]++;
    }
    for (uint32_t node = 1; node < ranks->node_count; node++) {
        next[node] += next[node - 1];
    }
    for (uint32_t rank = 0; rank < route->size; rank++) {
        route->places[rank] = (uint32_t)next[ranks->nodes[rank]]++;
        route->holders[route->places[rank]] = rank;
    }
}

two_hop *two_hop_new(const comm *ranks, uint32_t row_length, failure *why)
{
    size_t grid = (size_t)ranks->size + row_length;
    two_hop *route = array_new(1, sizeof *route, why);
    uint32_t *tables = array_new(4 * grid, sizeof *tables, why);
    int *numbers = array_new(7 * grid, sizeof *numbers, why);
    if (route == NULL || tables == NULL || numbers == NULL) {
        free(route);
        free(tables);
        free(numbers);
        return NULL;
    }
    *route = (two_hop){.ranks = ranks,
                       .size = ranks->size,
                       .row_length = row_length,
                       .places = tables,
                       .holders = tables + grid,
                       .relays = tables + 2 * grid,
                       .served = tables + 3 * grid,
                       .cursors = numbers,
                       .send = {.counts = numbers + grid, .offsets = numbers + 2 * grid},
                       .receive = {.counts = numbers + 3 * grid, .offsets = numbers + 4 * grid},
                       .relayed = numbers + 5 * grid};
    place_ranks(route);
    return route;
}

void two_hop_free(two_hop *route)
{
    if (route != NULL) {
        region_free(&route->outgoing);
        region_free(&route->incoming);
        free(route->cursors);
        free(route->places);
        free(route);
    }
}

void two_hop_abandon(two_hop *route)
{
    if (route != NULL) {
        region_abandon(&route->incoming);
        route->outgoing = (region){0};
        route->cursors = NULL;
        two_hop_free(route);
    }
}

static uint32_t row_start(const two_hop *route, uint32_t rank)
{
    return route->places[rank] - route->places[rank] % route->row_length;
}

static uint32_t relay_of(const two_hop *route, uint32_t sender, uint32_t receiver)
{
    return route->relays[row_start(route, sender) + route->places[receiver] % route->row_length];
}

static bool is_live_in_my_row(const two_hop *route, uint32_t rank)
{
    return !route->ranks->lost[rank] &&
           row_start(route, rank) == row_start(route, route->ranks->rank);
}

/* The live ranks of a row that is short, or has lost some, share its columns. */
static void choose_relays(two_hop *route)
{
    const comm *ranks = route->ranks;
    for (uint32_t start = 0; start < route->size; start += route->row_length) {
        uint32_t *row = route->relays + start;
        uint32_t live = 0;
        for (uint32_t at = start; at < min_u64(start + route->row_length, route->size); at++) {
            if (!ranks->lost[route->holders[at]]) {
                row[live++] = route->holders[at];
            }
        }
        for (uint32_t column = live; live > 0 && column < route->row_length; column++) {
            row[column] = row[column - live];
        }
    }
    route->served_count = 0;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        if (relay_of(route, ranks->rank, rank) == ranks->rank) {
            route->served[route->served_count++] = rank;
        }
    }
}

/* Lays the side's messages end to end in `memory`, and puts the cursors at their starts. */
static bool lay_out(two_hop *route, exchange_side *side, region *memory, failure *why)
{
    size_t total = 0;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        route->cursors[rank] = side->offsets[rank] = (int)total;
        total += (size_t)side->counts[rank];
    }
    bool ok = total < memory->size || region_ensure(memory, 2 * total + 1, why);
    side->data = memory->data;
    return ok;
}

static mr_bytes piece_for(const exchange_side *send, uint32_t rank, two_hop_step step)
{
    if (step == HOP_COUNTS) {
        return mr_bytes_of(&send->counts[rank], sizeof(int));
    }
    return send->counts[rank] > 0
               ? mr_bytes_of(send->data + send->offsets[rank], (size_t)send->counts[rank])
               : mr_string("");
}

static bool pack_for_relays(two_hop *route, const exchange_side *send, two_hop_step step,
                            failure *why)
{
    uint32_t me = route->ranks->rank;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        route->send.counts[relay_of(route, me, rank)] += (int)piece_for(send, rank, step).size;
    }
    bool ok = lay_out(route, &route->send, &route->outgoing, why);
    for (uint32_t rank = 0; ok && rank < route->size; rank++) {
        mr_bytes piece = piece_for(send, rank, step);
        int *at = &route->cursors[relay_of(route, me, rank)];
        memcpy(route->send.data + *at, piece.data, piece.size);
        *at += (int)piece.size;
    }
    return ok;
}

static void expect_from_row(two_hop *route, two_hop_step step)
{
    size_t pair = 0;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        for (uint32_t i = 0; i < route->served_count && is_live_in_my_row(route, rank); i++) {
            if (step == HOP_ROW) {
                route->relayed[pair] = ((const int *)(void *)route->incoming.data)[pair];
            }
            route->receive.counts[rank] +=
                step == HOP_ROW ? route->relayed[pair++] : (int)sizeof(int);
        }
    }
}

/* What came in the order of senders leaves in the order of receivers. */
static bool pack_for_column(two_hop *route, failure *why)
{
    size_t pairs = 0;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        for (uint32_t i = 0; i < route->served_count && is_live_in_my_row(route, rank); i++) {
            route->send.counts[route->served[i]] += route->relayed[pairs++];
        }
    }
    bool ok = lay_out(route, &route->send, &route->outgoing, why);
    const char *from = route->incoming.data;
    for (size_t pair = 0; ok && pair < pairs; from += route->relayed[pair++]) {
        int *at = &route->cursors[route->served[pair % route->served_count]];
        memcpy(route->send.data + *at, from, (size_t)route->relayed[pair]);
        *at += route->relayed[pair];
    }
    return ok;
}

static void expect_from_column(two_hop *route, const exchange_side *receive)
{
    for (uint32_t rank = 0; rank < route->size; rank++) {
        if (receive->counts[rank] > 0) {
            route->receive.counts[relay_of(route, rank, route->ranks->rank)] +=
                receive->counts[rank];
        }
    }
}

bool two_hop_prepare(two_hop *route, two_hop_step step, const exchange *ends, exchange_side *send,
                     exchange_side *receive, failure *why)
{
    memset(route->send.counts, 0, route->size * sizeof(int));
    memset(route->receive.counts, 0, route->size * sizeof(int));
    if (step == HOP_COUNTS) {
        choose_relays(route);
    }
    if (step == HOP_COLUMN) {
        expect_from_column(route, &ends->receive);
    } else {
        expect_from_row(route, step);
    }
    if (!(step == HOP_COLUMN ? pack_for_column(route, why)
                             : pack_for_relays(route, &ends->send, step, why)) ||
        !lay_out(route, &route->receive, &route->incoming, why)) {
        return false;
    }
    *send = route->send;
    *receive = route->receive;
    uint32_t me = route->ranks->rank;
    memcpy(receive->data + receive->offsets[me], send->data + send->offsets[me],
           (size_t)send->counts[me]);
    send->counts[me] = receive->counts[me] = 0;
    return true;
}

void two_hop_deliver(two_hop *route, const exchange *ends)
{
    const exchange_side *wanted = &ends->receive;
    for (uint32_t rank = 0; rank < route->size; rank++) {
        if (wanted->counts[rank] > 0) {
            int *at = &route->cursors[relay_of(route, rank, route->ranks->rank)];
            memcpy(wanted->data + wanted->offsets[rank], route->receive.data + *at,
                   (size_t)wanted->counts[rank]);
            *at += wanted->counts[rank];
        }
    }
}
