/* Edges from lines that the table formats do not read: those parted by white space, with comments
 * or without a header, and matrices. */
#include <endian.h>

#include "decimal.h"
#include "graph/chunk.h"
#include "graph/input.h"
#include "graph/links.h"

enum {
    MOST_PLAIN_FIELDS = 4
};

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

/* `fields` has all the columns that the layout needs. */
static void add_edge(chunk_writer *chunk, const graph_layout *layout, mr_bytes line,
                     const mr_bytes *fields)
{
    mr_bytes ends[2] = {fields[layout->columns[GRAPH_FROM]], fields[layout->columns[GRAPH_TO]]};
    name_key names[2];
    int column = layout->columns[GRAPH_WEIGHT];
    double weight = 1;
    if (layout->is_matrix &&
        !(take_index(&ends[0], layout->nodes) && take_index(&ends[1], layout->nodes))) {
        refuse_line(chunk->task, line,
                    "lies outside the matrix, whose rows and columns count from 1");
    } else if (column >= 0 && (!graph_parse_number(fields[column], &weight) || weight < 0)) {
        refuse_line(chunk->task, line,
                    graph_matches("+([0-9.]),+([0-9.,])", fields[column])
                        ? "has a comma in its weight, so the file must be read as a table: give "
                          "--sep and --decimal, and --no-header if it has none"
                        : "has a weight that is negative or no number");
    } else if (chunk_name(chunk, ends[0], &names[0]) && chunk_name(chunk, ends[1], &names[1])) {
        chunk_add_edge(chunk, names[0], names[1], weight);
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
    if ((from.size == 0 || to.size == 0) && line.data[0] != '"') {
        refuse_line(task, line,
                    layout->width > 2 ? "lacks a column"
                                      : "is not two names, parted as in the file's first lines");
    } else if (from.size == 0 || to.size == 0 || is_quoted(from) || is_quoted(to) ||
               leaves_quote_open(line, layout->separator)) {
        refuse_line(task, line,
                    "has quotes, so the file must be read as a table: give its separator with "
                    "--sep, and --no-header if it has none");
    } else if (layout->separator == ' ' && is_arrow(to)) {
        refuse_line(task, line, "has an arrow between its names: give --from 1 --to 3");
    } else if (is_arrow(from) && is_arrow(to)) {
        refuse_line(task, line, "has dashes in place of names");
    } else {
        if (count > layout->width) {
            check_third_field(task, layout, line, fields[2]);
        }
        add_edge(mr_local(task), layout, line, fields);
    }
}

static void use_layout(chunk_writer *chunk, const graph_layout *layout)
{
    /* Even in a pattern, a matrix's repeated entries add up. */
    bool is_weighted = layout->columns[GRAPH_WEIGHT] >= 0 || layout->is_matrix;
    chunk_set_flags(chunk, (is_weighted ? EDGES_WEIGHTED : 0) |
                               (layout->undirected ? EDGES_UNDIRECTED : 0));
}

static void read_head(mr_task *task, mr_bytes head, bool is_first)
{
    graph_state *state = mr_state(task);
    graph_layout *layout = &state->layout;
    *layout = graph_layout_of(task, &state->options, head);
    layout->preamble = is_first ? layout->preamble : 0;
    if (is_first && layout->is_matrix) {
        links_count_entries(task, (int64_t)layout->entries);
        for (uint64_t node = 1; node <= layout->nodes && !mr_should_stop(task); node++) {
            char digits[DECIMAL_MOST];
            name_key name;
            if (chunk_name(mr_local(task),
                           mr_bytes_of(digits, (size_t)(decimal_write(node, digits) - digits)),
                           &name)) {
                chunk_add_node(mr_local(task), name);
            }
        }
    }
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline uint64_t word_at(const char *bytes)
{
    return le64toh((uint64_t)mr_as_int(mr_bytes_of(bytes, sizeof(uint64_t))));
}

/* A plain field ends at the separator or at a byte below '-': white space, quotes, '#', '%' and
 * ','. The lowest bit that is set marks the first such byte. */
static inline uint64_t field_ends_in(uint64_t word, uint64_t separators)
{
    uint64_t others = word ^ separators;
    return (((word - EACH_BYTE('-')) & ~word) | ((others - EACH_BYTE(1)) & ~others)) &
           EACH_BYTE(0x80);
}

/* Empty unless it is plain, and ends 8 bytes or more before `end`. */
static inline mr_bytes plain_field(const char *start, const char *end, uint64_t separators)
{
    for (const char *at = start; end - at > 16; at += 8) {
        uint64_t ends = field_ends_in(word_at(at), separators);
        if (ends != 0) {
            /* Arrows and empty rows begin so. */
            bool is_odd = *start == '-' || *start == '=' || *start == ';';
            return mr_bytes_of(start,
                               is_odd ? 0 : (size_t)(at - start + __builtin_ctzll(ends) / 8));
        }
    }
    return mr_bytes_of(start, 0);
}

static inline name_key plain_name(mr_bytes field)
{
    if (field.size > SHORT_NAME) {
        return name_key_of(field);
    }
    return (name_key){htole64(word_at(field.data) & UINT64_MAX >> (64 - 8 * field.size)), NULL,
                      (uint32_t)field.size};
}

/* Most lines are plain fields with one separator between them, and need no further look. Takes
 * those off the front of the block, and returns how many. */
static int64_t map_plain_lines(chunk_writer *chunk, const graph_layout *layout, mr_bytes *block)
{
    char separator = layout->separator;
    int other_separator = separator == ' ' ? '\t' : separator;
    uint64_t separators = EACH_BYTE(separator);
    size_t least = layout->width;
    size_t most = layout->expects_pairs ? least : MOST_PLAIN_FIELDS;
    bool are_names_enough =
        layout->columns[GRAPH_WEIGHT] < 0 && !layout->is_matrix && !chunk->options->integer_nodes;
    const char *line = block->data;
    const char *end = line + block->size;
    int64_t lines = 0;
    for (;; lines++) {
        mr_bytes fields[MOST_PLAIN_FIELDS];
        size_t count = 0;
        const char *at = line;
        do {
            fields[count] = plain_field(at, end, separators);
            at += fields[count].size + 1;
        } while (fields[count++].size > 0 && at[-1] != '\n' && count < most &&
                 (at[-1] == separator || at[-1] == other_separator));
        mr_bytes text = mr_bytes_of(line, (size_t)(at - 1 - line));
        if (fields[count - 1].size == 0 || at[-1] != '\n' || count < least ||
            mr_equal(text, mr_bytes_of(layout->header, layout->header_size))) {
            break;
        }
        if (are_names_enough) {
            chunk_add_edge(chunk, plain_name(fields[layout->columns[GRAPH_FROM]]),
                           plain_name(fields[layout->columns[GRAPH_TO]]), 1);
        } else {
            add_edge(chunk, layout, text, fields);
        }
        line = at;
    }
    *block = mr_bytes_of(line, (size_t)(end - line));
    return lines;
}

static void map_lines(mr_task *task, mr_bytes block)
{
    chunk_writer *chunk = mr_local(task);
    graph_layout *layout = &((graph_state *)mr_state(task))->layout;
    use_layout(chunk, layout);
    int64_t entries = 0;
    for (mr_bytes line; !mr_should_stop(task);) {
        if (layout->preamble == 0 && block.size > 0 && mr_block_shape(task) == MR_LINES) {
            entries += map_plain_lines(chunk, layout, &block);
        }
        if (!mr_next_record(task, &block, &line)) {
            break;
        }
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
    chunk_flush(chunk);
    if (layout->is_matrix) {
        links_count_entries(task, -entries);
    }
}

/* A result has no head, so each row shows its own separator. */
static void map_result_line(mr_task *task, mr_bytes line)
{
    if (graph_is_data(line)) {
        graph_layout layout =
            graph_layout_of_row(task, &((graph_state *)mr_state(task))->options, line);
        use_layout(mr_local(task), &layout);
        map_edge(task, &layout, line);
        chunk_flush(mr_local(task));
    } else if (graph_matches(GRAPH_MATRIX_BANNER, line)) {
        mr_refuse(task,
                  "%s holds a Matrix Market file, which is not read from a result: save it as text",
                  mr_path(task));
    }
}

/* Another job's result is read as the lines that `cat` prints. */
static void map_row(mr_task *task, mr_bytes key, mr_bytes value)
{
    mr_type value_type = mr_row_value_type(task);
    graph_state *buffers = mr_state(task);
    if (strcmp(mr_row_job(task), "crawl") == 0) {
        links_map_page(task, key, value);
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

void graph_read_text(mr_job *job)
{
    mr_job_set_head_reader(job, read_head);
    mr_job_set_block_map(job, map_lines);
    mr_job_set_row_map(job, map_row);
}
