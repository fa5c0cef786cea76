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

/* Counts from 0, and each element of a vector as a column. */
static graph_cell cell_at(const mr_schema *schema, uint64_t place)
{
    for (size_t i = 0; i < schema->count; i++) {
        uint32_t width = schema->fields[i].length > 0 ? schema->fields[i].length : 1;
        if (place < width) {
            return (graph_cell){(int)i, (uint32_t)place};
        }
        place -= width;
    }
    return (graph_cell){-1, 0};
}

/* Returns whether the names show that they are a header, rather than the first edge. */
static bool choose_columns(mr_job *job, const mr_schema *schema, graph_state *state)
{
    graph_cell *cells = state->cells;
    const mr_field *fields = schema->fields;
    cells[GRAPH_FROM] = (graph_cell){first_match(schema, graph_names_sources), 0};
    cells[GRAPH_TO] = (graph_cell){first_match(schema, graph_names_targets), 0};
    cells[GRAPH_WEIGHT] = (graph_cell){-1, 0};
    bool is_header = cells[GRAPH_FROM].column >= 0 && cells[GRAPH_TO].column >= 0;
    if (!is_header) {
        /* The unnamed index column of pandas or R is named by its number. */
        size_t first = !state->options.no_header && schema->count > 2 &&
                       strcmp(fields[0].name, "1") == 0 &&
                       !graph_is_number(mr_string(fields[1].name));
        cells[GRAPH_FROM] = cell_at(schema, first);
        cells[GRAPH_TO] = cell_at(schema, first + 1);
        const mr_field *from = &fields[cells[GRAPH_FROM].column];
        const mr_field *to = &fields[cells[GRAPH_TO].column];
        is_header = from == to || graph_names_pair(mr_string(from->name), mr_string(to->name)) ||
                    (heads_integers(from) && heads_integers(to));
    }
    for (graph_role role = 0; role < GRAPH_ROLES; role++) {
        const char *name = state->options.columns[role];
        uint64_t number = 0;
        if (name != NULL && graph_parse_count(mr_string(name), &number) &&
            cell_at(schema, number - 1).column >= 0) {
            cells[role] = cell_at(schema, number - 1);
        } else if (name != NULL) {
            size_t found = mr_job_find_column(job, 0, name);
            cells[role] = (graph_cell){found < schema->count ? (int)found : 0, 0};
            is_header = true;
        }
    }
    return is_header;
}

static void check_type(mr_job *job, const graph_state *state, const mr_schema *schema,
                       graph_role role)
{
    const mr_field *field = &schema->fields[state->cells[role].column];
    const char *name = state->options.columns[role];
    bool is_numbered = name != NULL && graph_is_number(mr_string(name));
    bool holds_edges = name == NULL && field->length <= 3 &&
                       state->cells[GRAPH_FROM].column == state->cells[GRAPH_TO].column;
    /* An array has one type, so its weights make its nodes doubles. */
    bool fits = field->type == MR_INT64 || field->type == MR_TEXT ||
                field->type == (role == GRAPH_WEIGHT || field->length > 0 ? MR_DOUBLE : MR_BYTES);
    if (field->length > 1 && !is_numbered && !holds_edges) {
        mr_job_refuse(job,
                      "'%s' has %u numbers in each row: if a row is an edge, give --from, --to and"
                      " any --weight as numbers from 1; a 2 x N array must be transposed",
                      field->name, field->length);
    } else if (!fits) {
        mr_job_refuse(job, "the column '%s' must hold %s (see --types): %s", field->name,
                      role == GRAPH_WEIGHT ? "numbers" : "integers or text to name nodes",
                      mr_job_column_origin(job, 0, (size_t)state->cells[role].column));
    }
}

static void bind(mr_job *job)
{
    graph_state *state = mr_job_state(job);
    const mr_schema *schema = mr_job_table_schema(job, 0);
    const graph_cell *cells = state->cells;
    if (schema->count == 0) {
        return;
    }
    if (cell_at(schema, 1).column < 0) {
        mr_job_refuse(job, "edges need two columns, and the table has only '%s'",
                      schema->fields[0].name);
        return;
    }
    if (!choose_columns(job, schema, state) && !state->options.no_header) {
        mr_job_refuse(job,
                      "the table begins with '%s' and '%s': name the columns of the edges with"
                      " --from and --to, or give --no-header if that is an edge",
                      schema->fields[0].name, schema->fields[1].name);
    } else if (cells[GRAPH_FROM].column == cells[GRAPH_TO].column &&
               cells[GRAPH_FROM].element == cells[GRAPH_TO].element) {
        mr_job_refuse(job, "--from and --to are the same column: give both");
    }
    for (graph_role role = 0; role < GRAPH_ROLES && cells[role].column >= 0; role++) {
        check_type(job, state, schema, role);
    }
}

static size_t index_of(const mr_field *field, graph_cell cell, size_t row)
{
    return field->length > 0 ? row * field->length + cell.element : row;
}

static bool take_whole_number(mr_task *task, const mr_field *field, double real, int64_t *number)
{
    if (real != floor(real) || fabs(real) >= 0x1p53) {
        mr_refuse(task, "%s: '%s' has the node %g, which is no exact integer", mr_path(task),
                  field->name, real);
        return false;
    }
    *number = (int64_t)real;
    return true;
}

/* An integer's digits go to `spelling`. */
static bool name_at(chunk_writer *chunk, const mr_batch *batch, graph_cell cell, size_t row,
                    char *spelling, name_key *name)
{
    const mr_column *column = &batch->columns[cell.column];
    const mr_field *field = &batch->schema->fields[cell.column];
    mr_bytes text = mr_string("");
    if (!mr_is_null(column, row) && (field->type == MR_INT64 || field->type == MR_DOUBLE)) {
        size_t index = index_of(field, cell, row);
        int64_t number = 0;
        if (field->type == MR_INT64) {
            number = mr_int_at(column, index);
        } else if (!take_whole_number(chunk->task, field, mr_double_at(column, index), &number)) {
            return false;
        }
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
                  mr_path(chunk->task), field->name);
        return false;
    }
    return chunk_name(chunk, text, name);
}

/* NaN for what is no number. */
static double weight_at(const mr_batch *batch, graph_cell cell, size_t row)
{
    const mr_column *column = &batch->columns[cell.column];
    const mr_field *field = &batch->schema->fields[cell.column];
    double weight = NAN;
    switch (mr_is_null(column, row) ? MR_NONE : field->type) {
    case MR_INT64:
        return (double)mr_int_at(column, index_of(field, cell, row));
    case MR_DOUBLE:
        return mr_double_at(column, index_of(field, cell, row));
    case MR_TEXT:
        return graph_parse_number(mr_bytes_at(column, row), &weight) ? weight : NAN;
    default:
        return NAN;
    }
}

static void warn_of_weights(mr_task *task, const graph_cell *cells, const mr_schema *schema)
{
    for (int i = cells[GRAPH_FROM].column; i < (int)schema->count; i++) {
        const mr_field *field = &schema->fields[i];
        bool has_nodes = i == cells[GRAPH_FROM].column || i == cells[GRAPH_TO].column;
        if (has_nodes ? field->length > 2 : field->type == MR_INT64 || field->type == MR_DOUBLE) {
            mr_warn(task, "graph columns",
                    "%s: the %s '%s' is not read; if it is a weight, name it with --weight",
                    mr_path(task), has_nodes ? "third column of" : "column", field->name);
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
    const graph_cell *cells = state->cells;
    chunk_writer *chunk = mr_local(task);
    bool is_weighted = cells[GRAPH_WEIGHT].column >= 0;
    if (!is_weighted && state->options.uses_weights && state->options.columns[GRAPH_TO] == NULL) {
        warn_of_weights(task, cells, batch->schema);
    }
    chunk_set_flags(chunk, (is_weighted ? EDGES_WEIGHTED : 0) |
                               (state->options.undirected ? EDGES_UNDIRECTED : 0));
    char spellings[CHUNK_QUEUE][2][1 + DECIMAL_MOST];
    name_key from;
    name_key to;
    for (size_t row = 0;
         row < batch->rows &&
         name_at(chunk, batch, cells[GRAPH_FROM], row, spellings[chunk->queued][0], &from) &&
         name_at(chunk, batch, cells[GRAPH_TO], row, spellings[chunk->queued][1], &to);
         row++) {
        double weight = is_weighted ? weight_at(batch, cells[GRAPH_WEIGHT], row) : 1;
        if (!isfinite(weight) || weight < 0) {
            mr_refuse(task, "%s: the column '%s' has a weight that is negative or no number",
                      mr_path(task), batch->schema->fields[cells[GRAPH_WEIGHT].column].name);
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
