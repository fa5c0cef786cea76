#include "graph/input.h"

#include <jansson.h>

#include "decimal.h"
#include "graph/graph.h"

#define LAST_REDIRECT "last round with redirects"

enum {
    MOST_REDIRECTS = 20
};

/* A value's first byte. */
enum {
    ROW_EDGE = 'E',    /* key: from, to; a weight may follow in the value */
    ROW_ENTRIES = 'T', /* key: no name, a matrix's path; an int64 follows, of entries yet to come */
    ROW_PAGE = 'P',    /* key: a node or URL alone, which sorts before the links to it */
    ROW_REDIRECT = 'R', /* likewise; the target follows in the value */
    ROW_LINK = 'L'      /* key: to, from */
};

static void emit_row(mr_task *task, char kind, mr_bytes name, mr_bytes other)
{
    graph_emit(task, name, other, mr_bytes_of(&kind, 1));
}

/* `number` has eight bytes, or is NULL. */
static void emit_with_number(mr_task *task, char kind, mr_bytes name, mr_bytes other,
                             const void *number)
{
    char value[1 + sizeof(double)] = {kind};
    if (number != NULL) {
        memcpy(value + 1, number, sizeof value - 1);
    }
    graph_emit(task, name, other, mr_bytes_of(value, number != NULL ? sizeof value : 1));
}

static void refuse_line(mr_task *task, mr_bytes line, const char *fault)
{
    mr_refuse(task, "%s: the line \"%.*s\" %s", mr_path(task), GRAPH_SHOW(line), fault);
}

static bool is_quoted(mr_bytes name)
{
    return name.data[0] == '"' ||
           (name.data[0] == '\'' && name.size > 1 && name.data[name.size - 1] == '\'');
}

/* A quoted field that goes on in the next line. */
static bool leaves_quote_open(mr_bytes line, char separator)
{
    bool is_open = false;
    const char *end = line.data + line.size;
    for (const char *at = line.data + 1; (at = memchr(at, '"', (size_t)(end - at))) != NULL; at++) {
        is_open = !is_open && (at[-1] == separator || at[-1] == '"');
    }
    return is_open;
}

static bool is_arrow(mr_bytes name)
{
    return name.size <= 2 && (mr_equal(name, mr_string("->")) || mr_equal(name, mr_string("--")) ||
                              mr_equal(name, mr_string("=>")) || mr_equal(name, mr_string("-")));
}

/* Also drops leading zeros, so that a node has one name. */
static bool take_index(mr_bytes *name, uint64_t nodes)
{
    while (name->size > 1 && name->data[0] == '0') {
        *name = mr_bytes_of(name->data + 1, name->size - 1);
    }
    uint64_t index = 0;
    return graph_parse_count(*name, &index) && index >= 1 && index <= nodes;
}

/* A third field among lines of two may be the rest of a name. */
static void check_third_field(mr_task *task, const graph_layout *layout, mr_bytes line,
                              mr_bytes field)
{
    if (field.size == 0 || strchr("#%{", field.data[0]) != NULL) {
        return;
    }
    if (layout->separator != '\t' && strchr("0123456789+-.", field.data[0]) == NULL) {
        refuse_line(task, line,
                    "has more fields than others: if a name holds the separator, use tabs, and"
                    " otherwise give --from 1 --to 2");
    } else if (!layout->has_further_columns) {
        mr_warn(task, "graph columns", "%s: the third column of \"%.*s\" is not read as a weight",
                mr_path(task), GRAPH_SHOW(line));
    }
}

static void map_edge(mr_task *task, const graph_layout *layout, mr_bytes line)
{
    mr_bytes fields[GRAPH_MOST_COLUMNS];
    size_t count =
        graph_split(line, layout->separator, fields, layout->width + layout->expects_pairs);
    /* Tabs and spaces may be mixed, unless a name could hold a space or a cell be empty. */
    if (layout->separator == '\t' && !layout->has_spaced_names &&
        (count < 2 ||
         (!layout->has_further_columns && (fields[0].size == 0 || fields[1].size == 0)))) {
        count = graph_split(line, ' ', fields, layout->width);
    }
    mr_bytes from = count >= layout->width ? fields[layout->columns[GRAPH_FROM]] : mr_string("");
    mr_bytes to = count >= layout->width ? fields[layout->columns[GRAPH_TO]] : mr_string("");
    int column = layout->columns[GRAPH_WEIGHT];
    double weight = 1;
    if ((from.size == 0 || to.size == 0) && line.data[0] != '"') {
        refuse_line(task, line,
                    layout->width > 2 ? "lacks a column"
                                      : "is not two names, parted as in the file's first lines");
    } else if (from.size == 0 || to.size == 0 || is_quoted(from) || is_quoted(to) ||
               leaves_quote_open(line, layout->separator)) {
        refuse_line(task, line,
                    "has quotes, and quoted edge lists are not read: use tabs and no quotes");
    } else if (layout->separator == ' ' && is_arrow(to)) {
        refuse_line(task, line, "has an arrow between its names: give --from 1 --to 3");
    } else if (is_arrow(from) && is_arrow(to)) {
        refuse_line(task, line, "has dashes in place of names");
    } else if (layout->is_matrix &&
               !(take_index(&from, layout->nodes) && take_index(&to, layout->nodes))) {
        refuse_line(task, line, "lies outside the matrix, whose rows and columns count from 1");
    } else if (column >= 0 && (!graph_parse_number(fields[column], &weight) || weight < 0)) {
        refuse_line(task, line, "has a weight that is negative or no number");
    } else {
        if (count > layout->width) {
            check_third_field(task, layout, line, fields[2]);
        }
        const double *given = column >= 0 || layout->is_matrix ? &weight : NULL;
        emit_with_number(task, ROW_EDGE, from, to, given);
        if (layout->undirected && !mr_equal(from, to)) {
            emit_with_number(task, ROW_EDGE, to, from, given);
        }
    }
}

static void emit_entry_count(mr_task *task, int64_t entries)
{
    emit_with_number(task, ROW_ENTRIES, mr_string(""), mr_string(mr_path(task)), &entries);
}

static void read_head(mr_task *task, mr_bytes head, bool is_first)
{
    graph_state *state = mr_state(task);
    graph_layout *layout = &state->layout;
    *layout = graph_layout_of(task, &state->options, head);
    layout->preamble = is_first ? layout->preamble : 0;
    if (is_first && layout->is_matrix) {
        emit_entry_count(task, (int64_t)layout->entries);
        for (uint64_t node = 1; node <= layout->nodes && !mr_should_stop(task); node++) {
            char name[DECIMAL_MOST];
            size_t size = (size_t)(decimal_write(node, name) - name);
            emit_row(task, ROW_PAGE, mr_bytes_of(name, size), mr_string(""));
        }
    }
}

static void map_lines(mr_task *task, mr_bytes block)
{
    graph_layout *layout = &((graph_state *)mr_state(task))->layout;
    int64_t entries = 0;
    for (mr_bytes line; !mr_should_stop(task) && mr_next_record(task, &block, &line);) {
        if (!graph_is_data(line)) {
            continue;
        }
        if (layout->preamble > 0) {
            layout->preamble--;
        } else if (!mr_equal(line, mr_bytes_of(layout->header, layout->header_size))) {
            map_edge(task, layout, line);
            entries++;
        }
    }
    if (layout->is_matrix) {
        emit_entry_count(task, -entries);
    }
}

/* A result has no head, so each row shows its own separator. */
static void map_result_line(mr_task *task, mr_bytes line)
{
    if (graph_is_data(line)) {
        graph_layout layout =
            graph_layout_of_row(task, &((graph_state *)mr_state(task))->options, line);
        map_edge(task, &layout, line);
    } else if (graph_matches(GRAPH_MATRIX_BANNER, line)) {
        mr_refuse(task,
                  "%s holds a Matrix Market file, which is not read from a result: save it as text",
                  mr_path(task));
    }
}

/* The rows come path by path. */
static void check_entry_counts(mr_task *task, mr_values *values)
{
    mr_bytes path = mr_string("");
    int64_t missing = 0;
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_bytes next = graph_rest_of(mr_value_key(values));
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

static void emit_redirect(mr_task *task, mr_bytes url, mr_bytes target)
{
    graph_state *buffers = mr_state(task);
    char *value = job_buffer_reserve(task, &buffers->kept, 1 + target.size);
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
    graph_state *buffers = mr_state(task);
    if (strcmp(mr_row_job(task), "crawl") == 0) {
        map_page(task, key, value);
    } else if (mr_row_key_type(task) != MR_BYTES ||
               (value_type != MR_BYTES && value_type != MR_NONE)) {
        mr_refuse(task, "%s: the rows of a graph must be text", mr_path(task));
    } else if (value.data == NULL) {
        map_result_line(task, key);
    } else if (job_buffer_reserve(task, &buffers->kept, key.size + 1 + value.size) != NULL) {
        char *line = memcpy(buffers->kept.data, key.data, key.size);
        line[key.size] = '\t';
        memcpy(line + key.size + 1, value.data, value.size);
        map_result_line(task, mr_bytes_of(line, key.size + 1 + value.size));
    }
}

static void follow_links(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes url = graph_name_in(key);
    if (url.size == 0) {
        check_entry_counts(task, values);
        return;
    }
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
            if (((const graph_state *)mr_state(task))->options.undirected) {
                emit_row(task, ROW_EDGE, url, from);
            }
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
    mr_job_add_option(job, "from", 0, "COLUMN", "Where edges start: a name, or a number from 1");
    mr_job_add_option(job, "to", 0, "COLUMN", "Where edges end");
    mr_job_add_option(job, "weight", 0, "COLUMN", "The weights of edges (default: none)");
    mr_job_add_option(job, "undirected", 0, NULL, "Each edge goes both ways");
    mr_job_add_option(job, "no-header", 0, NULL, "The first line is an edge, whatever it says");
    mr_job_set_head_reader(job, read_head);
    mr_job_set_block_map(job, map_lines);
    mr_job_set_row_map(job, map_row);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    mr_job *links = graph_add_stage(job, "links", NULL, follow_links);
    mr_job_set_loop(links, links, links_are_left);
}

graph_options graph_read_options(const mr_job *job, bool uses_weights)
{
    return (graph_options){
        .columns = {mr_job_option(job, "from"), mr_job_option(job, "to"),
                    uses_weights ? mr_job_option(job, "weight") : NULL},
        .undirected = mr_job_option(job, "undirected") != NULL,
        .no_header = mr_job_option(job, "no-header") != NULL,
        .uses_weights = uses_weights,
    };
}

mr_bytes graph_weight_in(mr_bytes value)
{
    return value.size > 1 ? mr_bytes_of(value.data + 1, value.size - 1) : mr_no_value();
}

bool graph_read_row(mr_bytes key, mr_bytes value, mr_bytes *from, mr_bytes *to)
{
    *from = graph_name_in(key);
    *to = graph_rest_of(key);
    return value.data[0] == ROW_EDGE || value.data[0] == ROW_PAGE;
}
