/* Edges from the table formats. */
#include <math.h>

#include "decimal.h"
#include "graph/chunk.h"
#include "graph/input.h"

static bool is_table(void *state, const char *path, mr_bytes head)
{
    return graph_is_table(&((const graph_state *)state)->options, path, head);
}

static int first_match(const mr_schema *schema, bool (*matches)(mr_bytes name))
{
    for (size_t i = 0; i < schema->count; i++) {
        if (matches(mr_string(schema->fields[i].name))) {
            return (int)i;
        }
    }
    return -1;
}

static bool heads_integers(const mr_field *field)
{
    return field->type == MR_INT64 && !graph_is_number(mr_string(field->name));
}

/* Returns whether the names show that they are a header, rather than the first edge. */
static bool choose_columns(mr_job *job, const mr_schema *schema, graph_state *state)
{
    int *columns = state->table_columns;
    const mr_field *fields = schema->fields;
    columns[GRAPH_FROM] = first_match(schema, graph_names_sources);
    columns[GRAPH_TO] = first_match(schema, graph_names_targets);
    columns[GRAPH_WEIGHT] = -1;
    bool is_header = columns[GRAPH_FROM] >= 0 && columns[GRAPH_TO] >= 0;
    if (!is_header) {
        /* The unnamed index column of pandas or R is named by its number. */
        int first = !state->options.no_header && schema->count > 2 &&
                    strcmp(fields[0].name, "1") == 0 && !graph_is_number(mr_string(fields[1].name));
        columns[GRAPH_FROM] = first;
        columns[GRAPH_TO] = first + 1;
        is_header =
            graph_names_pair(mr_string(fields[first].name), mr_string(fields[first + 1].name)) ||
            (heads_integers(&fields[first]) && heads_integers(&fields[first + 1]));
    }
    for (graph_role role = 0; role < GRAPH_ROLES; role++) {
        const char *name = state->options.columns[role];
        uint64_t number = 0;
        if (name != NULL && graph_parse_count(mr_string(name), &number) && number >= 1 &&
            number <= schema->count) {
            columns[role] = (int)number - 1;
        } else if (name != NULL) {
            size_t found = mr_job_find_column(job, 0, name);
            columns[role] = found < schema->count ? (int)found : 0;
            is_header = true;
        }
    }
    return is_header;
}

static void bind(mr_job *job)
{
    graph_state *state = mr_job_state(job);
    const mr_schema *schema = mr_job_table_schema(job, 0);
    const int *columns = state->table_columns;
    if (schema->count == 0) {
        return;
    }
    if (schema->count == 1) {
        mr_job_refuse(job, "edges need two columns, and the table has only '%s'",
                      schema->fields[0].name);
        return;
    }
    if (!choose_columns(job, schema, state) && !state->options.no_header) {
        mr_job_refuse(job,
                      "the table begins with '%s' and '%s': name the columns of the edges with"
                      " --from and --to, or give --no-header if that is an edge",
                      schema->fields[0].name, schema->fields[1].name);
    } else if (columns[GRAPH_FROM] == columns[GRAPH_TO]) {
        mr_job_refuse(job, "--from and --to are the same column: give both");
    }
    for (graph_role role = 0; role < GRAPH_ROLES && columns[role] >= 0; role++) {
        const mr_field *field = &schema->fields[columns[role]];
        bool fits = field->type == MR_INT64 || field->type == MR_TEXT ||
                    field->type == (role == GRAPH_WEIGHT ? MR_DOUBLE : MR_BYTES);
        if (!fits || field->length > 0) {
            mr_job_refuse(job, "the column '%s' must hold %s (see --types): %s", field->name,
                          role == GRAPH_WEIGHT ? "numbers" : "integers or text to name nodes",
                          mr_job_column_origin(job, 0, (size_t)columns[role]));
        }
    }
}

/* An integer's digits go to `spelling`. */
static bool name_at(chunk_writer *chunk, const mr_batch *batch, int place, size_t row,
                    char *spelling, name_key *name)
{
    const mr_column *column = &batch->columns[place];
    bool is_integer = batch->schema->fields[place].type == MR_INT64;
    mr_bytes text = mr_string("");
    if (!mr_is_null(column, row) && is_integer) {
        int64_t number = mr_int_at(column, row);
        if (chunk->options->integer_nodes) {
            *name = chunk_integer_name(number);
            return true;
        }
        *spelling = '-';
        char *end = decimal_write(number < 0 ? -(uint64_t)number : (uint64_t)number,
                                  spelling + (number < 0));
        text = mr_bytes_of(spelling, (size_t)(end - spelling));
    } else if (!mr_is_null(column, row)) {
        text = graph_trim(mr_bytes_at(column, row));
    }
    if (text.size == 0) {
        mr_refuse(chunk->task, "%s: a row is not two names, for its column '%s' is empty",
                  mr_path(chunk->task), batch->schema->fields[place].name);
        return false;
    }
    return chunk_name(chunk, text, name);
}

/* NaN for what is no number. */
static double weight_at(const mr_batch *batch, int place, size_t row)
{
    const mr_column *column = &batch->columns[place];
    double weight = NAN;
    switch (mr_is_null(column, row) ? MR_NONE : batch->schema->fields[place].type) {
    case MR_INT64:
        return (double)mr_int_at(column, row);
    case MR_DOUBLE:
        return mr_double_at(column, row);
    case MR_TEXT:
        return graph_parse_number(mr_bytes_at(column, row), &weight) ? weight : NAN;
    default:
        return NAN;
    }
}

static void warn_of_weights(mr_task *task, const graph_state *state, const mr_schema *schema)
{
    const int *columns = state->table_columns;
    for (int i = columns[GRAPH_FROM]; i < (int)schema->count; i++) {
        mr_type type = schema->fields[i].type;
        if (i != columns[GRAPH_FROM] && i != columns[GRAPH_TO] &&
            (type == MR_INT64 || type == MR_DOUBLE)) {
            mr_warn(task, "graph columns",
                    "%s: the column '%s' is not read; if it is a weight, name it with --weight",
                    mr_path(task), schema->fields[i].name);
            return;
        }
    }
}

static bool is_dash(name_key name)
{
    return name.size == 1 && name.data[0] == '-';
}

static void map_rows(mr_task *task, const mr_batch *batch)
{
    const graph_state *state = mr_state(task);
    const int *columns = state->table_columns;
    chunk_writer *chunk = mr_local(task);
    bool is_weighted = columns[GRAPH_WEIGHT] >= 0;
    if (!is_weighted && state->options.uses_weights && state->options.columns[GRAPH_TO] == NULL) {
        warn_of_weights(task, state, batch->schema);
    }
    chunk_set_flags(chunk, (is_weighted ? EDGES_WEIGHTED : 0) |
                               (state->options.undirected ? EDGES_UNDIRECTED : 0));
    char spellings[CHUNK_QUEUE][2][1 + DECIMAL_MOST];
    name_key from;
    name_key to;
    for (size_t row = 0;
         row < batch->rows &&
         name_at(chunk, batch, columns[GRAPH_FROM], row, spellings[chunk->queued][0], &from) &&
         name_at(chunk, batch, columns[GRAPH_TO], row, spellings[chunk->queued][1], &to);
         row++) {
        double weight = is_weighted ? weight_at(batch, columns[GRAPH_WEIGHT], row) : 1;
        if (!isfinite(weight) || weight < 0) {
            mr_refuse(task, "%s: the column '%s' has a weight that is negative or no number",
                      mr_path(task), batch->schema->fields[columns[GRAPH_WEIGHT]].name);
        } else if (is_dash(from) && is_dash(to)) {
            mr_refuse(task, "%s: a row has dashes in place of names", mr_path(task));
        } else {
            chunk_add_edge(chunk, from, to, weight);
        }
    }
    chunk_flush(chunk);
}

void graph_read_tables(mr_job *job)
{
    mr_job_set_table_test(job, is_table);
    mr_job_set_batch_map(job, map_rows);
    mr_job_set_bind(job, bind);
}
