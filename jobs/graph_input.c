#include "graph_input.h"

#include <jansson.h>

#include "graph.h"

#define LAST_REDIRECT "last round with redirects"

enum {
    MOST_REDIRECTS = 20,
    SHOWN_BYTES = 60
};

/* A value's first byte. */
enum {
    ROW_EDGE = 'E',     /* key: from, to */
    ROW_PAGE = 'P',     /* key: the URL alone, which sorts before the links to it */
    ROW_REDIRECT = 'R', /* likewise; the target follows in the value */
    ROW_LINK = 'L'      /* key: to, from */
};

static void emit_row(mr_task *task, char kind, mr_bytes name, mr_bytes other)
{
    graph_emit(task, name, other, mr_bytes_of(&kind, 1));
}

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static mr_bytes take_field(mr_bytes *line)
{
    const char *end = line->data + line->size;
    const char *start = line->data;
    while (start < end && is_blank(*start)) {
        start++;
    }
    const char *after = start;
    while (after < end && !is_blank(*after)) {
        after++;
    }
    *line = mr_bytes_of(after, (size_t)(end - after));
    return mr_bytes_of(start, (size_t)(after - start));
}

/* Further columns, such as a weight or a time, are ignored. */
static void map_line(mr_task *task, mr_bytes line)
{
    mr_bytes from = take_field(&line);
    mr_bytes to = take_field(&line);
    if (from.size == 0 || from.data[0] == '#' || from.data[0] == '%') {
        return;
    }
    if (to.size == 0) {
        mr_refuse(task, "%s: the line \"%.*s\" is not two names with white space between them",
                  mr_path(task), (int)(from.size < SHOWN_BYTES ? from.size : SHOWN_BYTES),
                  from.data);
        return;
    }
    emit_row(task, ROW_EDGE, from, to);
}

static mr_bytes text_of(const json_t *string)
{
    return json_is_string(string)
               ? mr_bytes_of(json_string_value(string), json_string_length(string))
               : mr_string("");
}

static void emit_redirect(mr_task *task, mr_bytes url, mr_bytes target)
{
    graph_buffers *buffers = mr_state(task);
    char *value = workspace_reserve(task, &buffers->kept, 1 + target.size);
    if (value != NULL && target.size > 0) {
        value[0] = ROW_REDIRECT;
        memcpy(value + 1, target.data, target.size);
        graph_emit(task, url, mr_string(""), mr_bytes_of(value, 1 + target.size));
    }
}

static void map_page(mr_task *task, mr_bytes url, mr_bytes value)
{
    json_t *page = json_loadb(value.data, value.size, JSON_ALLOW_NUL, NULL);
    const json_t *links = json_object_get(page, "links");
    json_int_t kind = json_integer_value(json_object_get(page, "status")) / 100;
    if (!json_is_array(links)) {
        mr_refuse(task, "%s: the row of %.*s is no page of a crawl", mr_path(task), (int)url.size,
                  url.data);
    } else if (kind == 3) {
        emit_redirect(task, url, text_of(json_array_get(links, 0)));
    } else if (kind == 2) {
        emit_row(task, ROW_PAGE, url, mr_string(""));
        for (size_t i = 0; i < json_array_size(links); i++) {
            emit_row(task, ROW_LINK, text_of(json_array_get(links, i)), url);
        }
    }
    json_decref(page);
}

/* Another job's result is read as the lines that `cat` prints. */
static void map_row(mr_task *task, mr_bytes key, mr_bytes value)
{
    mr_type value_type = mr_row_value_type(task);
    graph_buffers *buffers = mr_state(task);
    if (strcmp(mr_row_job(task), "crawl") == 0) {
        map_page(task, key, value);
    } else if (mr_row_key_type(task) != MR_BYTES ||
               (value_type != MR_BYTES && value_type != MR_NONE)) {
        mr_refuse(task, "%s: the rows of a graph must be text", mr_path(task));
    } else if (value.data == NULL) {
        map_line(task, key);
    } else if (workspace_reserve(task, &buffers->kept, key.size + 1 + value.size) != NULL) {
        char *line = memcpy(buffers->kept.data, key.data, key.size);
        line[key.size] = '\t';
        memcpy(line + key.size + 1, value.data, value.size);
        map_line(task, mr_bytes_of(line, key.size + 1 + value.size));
    }
}

static void follow_links(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes url = graph_name_in(key);
    bool is_page = false;
    mr_bytes target = mr_string("");
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_bytes from = graph_rest_of(mr_value_key(values));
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

void graph_set_input(mr_job *job)
{
    mr_job_set_map(job, map_line);
    mr_job_set_row_map(job, map_row);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    mr_job *links = graph_add_stage(job, "links", NULL, follow_links);
    mr_job_set_loop(links, links, links_are_left);
}

bool graph_read_row(mr_bytes key, mr_bytes value, mr_bytes *from, mr_bytes *to)
{
    *from = graph_name_in(key);
    *to = graph_rest_of(key);
    return value.data[0] == ROW_EDGE || value.data[0] == ROW_PAGE;
}
