#include "result/render/table_text.h"

#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "base/copy.h"
#include "base/quantity.h"
#include "input/parser/csv_quoting.h"

enum {
    MOST_CELLS = 4096
};

bool table_text_init(table_text *table, mr_schema columns, text_dialect dialect, failure *why)
{
    bool is_json = dialect.separator == 0;
    *table = (table_text){
        .columns = columns,
        .cells = {.dialect = dialect, .is_only_column = columns.count == 1 && !is_json},
        .most_rows = clamp_u64(MOST_CELLS / columns.count, 1, BATCH_MOST_ROWS)};
    table->cell_ends = array_new((table->most_rows + 1) * columns.count, sizeof(size_t), why);
    table->name_ends = array_new(columns.count + 1, sizeof(size_t), why);
    if (table->cell_ends == NULL || table->name_ends == NULL) {
        return false;
    }
    buffer *text = &table->cells.text;
    for (size_t i = 0; is_json && i < columns.count; i++) {
        buffer_append(text, "{", i == 0);
        cells_append_name(&table->cells, columns.fields[i].name, true);
        buffer_append(text, ":", 1);
        table->name_ends[i + 1] = text->size;
    }
    return buffer_check(text, why);
}

void table_text_free(table_text *table)
{
    buffer_free(&table->cells.text);
    buffer_free(&table->cells.escaped);
    free(table->cell_ends);
    free(table->name_ends);
}

void table_text_header(const mr_schema *columns, text_dialect dialect, bool exact, buffer *out)
{
    if (dialect.separator == 0) {
        return;
    }
    cell_writer cells = {.dialect = dialect, .text = *out};
    const char *first = columns->fields[0].name;
    if (dialect.spreadsheet) {
        buffer_printf(&cells.text, "\xef\xbb\xbf");
    } else if (columns->count == 1 && strlen(first) == 5 && strncasecmp(first, "sep=", 4) == 0) {
        /* Else the header itself would be taken for this line. */
        buffer_printf(&cells.text, "sep=%c\n", dialect.separator);
    }
    exact = exact && !dialect.spreadsheet;
    for (size_t i = 0; i < columns->count; i++) {
        const char *name = columns->fields[i].name;
        bool is_mark = exact && csv_is_identifier(mr_string(name));
        exact = exact && !is_mark;
        cells_append_name(&cells, name, is_mark);
        buffer_append(&cells.text, i + 1 < columns->count ? &dialect.separator : "\n", 1);
    }
    *out = cells.text;
}

static size_t count_rows(const table_text *table, const mr_batch *batch, size_t first)
{
    for (size_t rows = min_u64(table->most_rows, batch->rows - first);; rows /= 2) {
        size_t bytes = 0;
        for (size_t i = 0; i < table->columns.count; i++) {
            const mr_field *field = &table->columns.fields[i];
            const int32_t *offsets = batch->columns[i].offsets;
            bytes += field_is_variable(field) ? (size_t)(offsets[first + rows] - offsets[first])
                                              : rows * field_width(field);
        }
        if (rows == 1 ||
            bytes + rows * table->name_ends[table->columns.count] <= BATCH_MOST_BYTES) {
            return rows;
        }
    }
}

/* At most what escapes add to a row. */
static size_t count_growth(const table_text *table, const mr_batch *batch, size_t row)
{
    bool is_json = table->cells.dialect.separator == 0;
    size_t growth = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const mr_field *field = &table->columns.fields[i];
        mr_bytes value =
            field_is_variable(field) ? mr_value_at(field, &batch->columns[i], row) : mr_no_value();
        bool is_binary = field->type == MR_BYTES && value.size > 0 && bytes_need_escapes(value);
        for (size_t at = 0; at < value.size; at++) {
            uint8_t byte = (uint8_t)value.data[at];
            if (is_binary && (byte < ' ' || byte > '~' || byte == '\\')) {
                growth += 4;
            } else if (is_json && byte < ' ') {
                growth += byte == '\n' || byte == '\t' || byte == '\r' ? 1 : 5;
            }
        }
    }
    return growth;
}

static ALWAYS_INLINE char *copy_cell(char *out, const char *text, const size_t *bounds)
{
    size_t size = bounds[1] - bounds[0];
    const char *from = text + bounds[0];
    memcpy(out, from, WIDE_COPY);
    if (size > WIDE_COPY) {
        memcpy(out, from, size);
    }
    return out + size;
}

static ALWAYS_INLINE void join_cells(table_text *table, size_t rows, buffer *out, bool is_json)
{
    const char *text = table->cells.text.data;
    const size_t *names = table->name_ends;
    const size_t *cells = table->cell_ends;
    size_t columns = table->columns.count;
    char separator = (char)(is_json ? ',' : table->cells.dialect.separator);
    char *start = out->data;
    char *to = start + out->size;
    bool has_null_row = false;
    for (size_t row = 0; row < rows; row++) {
        const char *line = to;
        for (size_t i = 0; i < columns; i++) {
            to = is_json ? copy_cell(to, text, names + i) : to;
            to = copy_cell(to, text, cells + i * (rows + 1) + row);
            *to++ = separator;
        }
        if (is_json) {
            to++ [-1] = '}';
        }
        to[-1] = '\n';
        has_null_row |= (size_t)(to - line) == columns;
        table->line_ends[row] = (size_t)(to - start);
    }
    out->size = (size_t)(to - start);
    table->cells.needs_exact |= has_null_row && columns > 1;
}

size_t table_text_rows(table_text *table, const mr_batch *batch, size_t first, buffer *out,
                       failure *why)
{
    size_t rows = count_rows(table, batch, first);
    size_t growth = rows == 1 && table->memory > 0 ? count_growth(table, batch, first) : 0;
    if (growth > max_u64(table->memory, 4 * MIB)) {
        return refuse(why,
                      "a row grows by %zu bytes of escapes, and so needs --memory %zuM or more; "
                      "HDF5 output has no escapes",
                      growth, (size_t)divide_up(16 * growth, MIB));
    }
    size_t columns = table->columns.count;
    size_t names = table->name_ends[columns];
    buffer *text = &table->cells.text;
    text->size = names;
    text->failed = false;
    for (size_t i = 0; i < columns; i++) {
        size_t *bounds = table->cell_ends + i * (rows + 1);
        bounds[0] = text->size;
        cells_append(&table->cells, (cell_range){&table->columns.fields[i], &batch->columns[i],
                                                 first, rows, bounds + 1});
    }
    if (buffer_reserve(text, WIDE_COPY) == NULL ||
        buffer_reserve(out, text->size + rows * (names + columns + 1) + WIDE_COPY) == NULL) {
        return fail_memory(why);
    }
    if (table->cells.dialect.separator == 0) {
        join_cells(table, rows, out, true);
    } else {
        join_cells(table, rows, out, false);
    }
    return rows;
}
