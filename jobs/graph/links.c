#include "graph/links.h"

#include <jansson.h>

#include "graph/chunk.h"

#define LAST_REDIRECT "last round with redirects"

enum {
    MOST_REDIRECTS = 20
};

/* A key is a name behind its size, then another. These are a value's first byte. */
enum {
    ROW_EDGE = 'E',    /* key: from, to */
    ROW_ENTRIES = 'T', /* key: no name, a matrix's path; an int64 follows, of entries yet to come */
    ROW_PAGE = 'P',    /* key: a URL alone, which sorts before the links to it */
    ROW_REDIRECT = 'R', /* likewise; the target follows in the value */
    ROW_LINK = 'L'      /* key: to, from */
};

static mr_bytes first_name(mr_bytes key)
{
    return graph_take_name(&key);
}

static mr_bytes second_name(mr_bytes key)
{
    graph_take_name(&key);
    return key;
}

static mr_bytes group_by_name(void *state, mr_bytes key)
{
    (void)state;
    return mr_bytes_of(key.data, key.size - second_name(key).size);
}

/* The first stage has keys of another type, so there a value holds the key too. */
static void send_row(mr_task *task, char kind, mr_bytes name, mr_bytes other, mr_bytes rest)
{
    graph_state *state = mr_state(task);
    graph_row row = {state->key, 0};
    uint32_t key_size = (uint32_t)(sizeof key_size + name.size + other.size);
    graph_row_add(task, &row, &key_size, sizeof key_size);
    graph_row_add_name(task, &row, name);
    graph_row_add(task, &row, other.data, other.size);
    graph_row_add(task, &row, &kind, 1);
    graph_row_add(task, &row, rest.data, rest.size);
    graph_row_emit(task, graph_key(KIND_LINK, mr_task_number(task), 0), &row);
    state->key = row.memory;
}

static void unpack_row(mr_task *task, mr_bytes key, mr_bytes value)
{
    if (mr_round(task) > 0) {
        mr_emit(task, key, value);
    } else if (graph_kind_of(key) == KIND_LINK) {
        mr_bytes own_key = graph_take_name(&value);
        mr_emit(task, own_key, value);
    }
}

static void emit_row(mr_task *task, char kind, mr_bytes name, mr_bytes other)
{
    graph_state *state = mr_state(task);
    graph_row key = {state->key, 0};
    graph_row_add_name(task, &key, name);
    graph_row_add(task, &key, other.data, other.size);
    mr_emit(task, mr_bytes_of(key.memory.data, key.size), mr_bytes_of(&kind, 1));
    state->key = key.memory;
}

void links_count_entries(mr_task *task, int64_t entries)
{
    send_row(task, ROW_ENTRIES, mr_string(""), mr_string(mr_path(task)),
             mr_bytes_of(&entries, sizeof entries));
}

/* The rows come path by path. */
static void check_entry_counts(mr_task *task, mr_values *values)
{
    mr_bytes path = mr_string("");
    int64_t missing = 0;
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_bytes next = second_name(mr_value_key(values));
        if (value.data[0] != ROW_ENTRIES) {
            continue;
        }
        if (!mr_equal(next, path)) {
            if (missing != 0) {
                break;
            }
            path = graph_keep(task, next);
        }
        missing += mr_as_int(mr_bytes_of(value.data + 1, sizeof missing));
    }
    if (missing != 0) {
        mr_refuse(task, "%.*s has %lld %s entries than it declares%s", (int)path.size, path.data,
                  llabs(missing), missing > 0 ? "fewer" : "more",
                  missing > 0 ? ": it is truncated" : "");
    }
}

static mr_bytes text_of(const json_t *string)
{
    return json_is_string(string)
               ? mr_bytes_of(json_string_value(string), json_string_length(string))
               : mr_string("");
}

void links_map_page(mr_task *task, mr_bytes url, mr_bytes value)
{
    json_t *page = json_loadb(value.data, value.size, JSON_ALLOW_NUL, NULL);
    const json_t *links = json_object_get(page, "links");
    json_int_t kind = json_integer_value(json_object_get(page, "status")) / 100;
    mr_bytes none = mr_string("");
    if (!json_is_array(links) || url.size == 0) {
        mr_refuse(task, "%s: the row of %.*s is no page of a crawl", mr_path(task), (int)url.size,
                  url.data);
    } else if (kind == 3) {
        send_row(task, ROW_REDIRECT, url, none, text_of(json_array_get(links, 0)));
    } else if (kind == 2) {
        send_row(task, ROW_PAGE, url, none, none);
        for (size_t i = 0; i < json_array_size(links); i++) {
            send_row(task, ROW_LINK, text_of(json_array_get(links, i)), url, none);
        }
    }
    json_decref(page);
}

static void follow_links(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes url = first_name(key);
    if (url.size == 0) {
        check_entry_counts(task, values);
        return;
    }
    bool is_page = false;
    mr_bytes target = mr_string("");
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_bytes from = second_name(mr_value_key(values));
        if (value.data[0] != ROW_LINK) {
            is_page |= value.data[0] == ROW_PAGE;
            if (value.data[0] == ROW_REDIRECT) {
                target = graph_keep(task, mr_bytes_of(value.data + 1, value.size - 1));
            }
            mr_emit(task, mr_value_key(values), value);
        } else if (is_page) {
            emit_row(task, ROW_EDGE, from, url);
        } else if (target.size > 0) {
            emit_row(task, ROW_LINK, target, from);
            mr_add_global(task, LAST_REDIRECT, MR_MAX, (double)mr_round(task));
        }
    }
}

/* Links that are left after so many rounds go round in circles. */
static bool links_are_left(mr_task *task)
{
    return mr_global(task, LAST_REDIRECT, -1) == (double)mr_round(task) &&
           mr_round(task) < MOST_REDIRECTS;
}

void links_add_stage(mr_job *job)
{
    mr_job *stage = mr_job_add_stage(job, "links");
    mr_job_set_row_map(stage, unpack_row);
    mr_job_set_grouping(stage, group_by_name);
    mr_job_set_reduce(stage, follow_links);
    mr_job_set_loop(stage, stage, links_are_left);
}

void links_map_edge(mr_task *task, mr_bytes key, mr_bytes value)
{
    chunk_writer *chunk = mr_local(task);
    name_key from;
    name_key to;
    if (value.data[0] == ROW_PAGE && chunk_name(chunk, first_name(key), &from)) {
        chunk_add_node(chunk, from);
    } else if (value.data[0] == ROW_EDGE && chunk_name(chunk, first_name(key), &from) &&
               chunk_name(chunk, second_name(key), &to)) {
        chunk_set_flags(chunk, chunk->options->undirected ? EDGES_UNDIRECTED : 0);
        chunk_add_edge(chunk, from, to, 1);
        chunk_flush(chunk);
    }
}
