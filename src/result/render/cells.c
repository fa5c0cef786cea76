/* Cells of the types with a fixed width. */
#include "result/render/cells.h"

#include "base/array.h"
#include "result/render/value_text.h"

static char *put(char *out, const char *text)
{
    return mempcpy(out, text, strlen(text));
}

static char *write_json_double(char *out, double number)
{
    if (isfinite(number)) {
        return write_double(out, number);
    }
    return put(out, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

static char *write_number(char *out, const cell_writer *cells, cell_range range, size_t index)
{
    if (range.field->type == MR_INT64) {
        return write_integer(out, mr_int_at(range.column, index));
    }
    double number = mr_double_at(range.column, index);
    return cells->dialect.separator == 0 ? write_json_double(out, number)
                                         : write_double(out, number);
}

static char *write_vector(char *out, const cell_writer *cells, cell_range range, size_t row)
{
    size_t length = range.field->length;
    const char *quote = cells->dialect.separator == ',' || cells->is_only_column ? "\"" : "";
    out = put(out, quote);
    for (size_t i = 0; i < length; i++) {
        *out++ = i == 0 ? '[' : ',';
        out = write_number(out, cells, range, row * length + i);
    }
    *out++ = ']';
    return put(out, quote);
}

/* A spreadsheet keeps 15 digits, and takes -inf for a formula. */
static bool spreadsheet_would_change(cell_range range, size_t row)
{
    const int64_t limit = 1000000000000000;
    if (range.field->type == MR_INT64) {
        return mr_int_at(range.column, row) >= limit || mr_int_at(range.column, row) <= -limit;
    }
    return !isfinite(mr_double_at(range.column, row)) && signbit(mr_double_at(range.column, row));
}

static char *write_value(char *out, const cell_writer *cells, cell_range range, size_t row)
{
    const char *quote = cells->dialect.separator == 0 ? "\"" : "";
    if (range.field->length > 0) {
        return write_vector(out, cells, range, row);
    }
    switch (range.field->type) {
    case MR_BOOL:
        return put(out, mr_bool_at(range.column, row) ? "true" : "false");
    case MR_DATE:
        return put(write_date(put(out, quote), mr_date_at(range.column, row)), quote);
    case MR_TIMESTAMP:
        return put(write_timestamp(put(out, quote), mr_int_at(range.column, row), range.field->utc),
                   quote);
    default:
        if (cells->dialect.spreadsheet && spreadsheet_would_change(range, row)) {
            return put(write_number(put(out, "\"=\"\""), cells, range, row), "\"\"\"");
        }
        return write_number(out, cells, range, row);
    }
}

/* `plain` is a constant: the type whose values need no further look, or MR_NONE. */
static ALWAYS_INLINE void append_values(cell_writer *cells, cell_range range, mr_type plain)
{
    size_t most = VALUE_TEXT_ROOM * ((size_t)range.field->length + 1);
    char *out = buffer_reserve(&cells->text, most * range.count);
    if (out == NULL) {
        return;
    }
    const char *start = cells->text.data;
    const mr_column column = *range.column;
    mr_bytes null = cell_null(cells);
    for (size_t i = 0; i < range.count; i++) {
        size_t row = range.first + i;
        if (mr_is_null(&column, row)) {
            copy_field(out, null.data, null.size);
            out += null.size;
        } else if (plain == MR_INT64) {
            out = write_integer(out, mr_int_at(&column, row));
        } else if (plain == MR_DOUBLE && isfinite(mr_double_at(&column, row))) {
            out = write_double(out, mr_double_at(&column, row));
        } else {
            out = write_value(out, cells, range, row);
        }
        range.ends[i] = (size_t)(out - start);
    }
    cells->text.size = (size_t)(out - start);
}

void cells_append(cell_writer *cells, cell_range range)
{
    const mr_field *field = range.field;
    if (field_is_variable(field) || field->type > 0) {
        cells_append_text(cells, range);
    } else if (field->length == 0 && field->type == MR_INT64 && !cells->dialect.spreadsheet) {
        append_values(cells, range, MR_INT64);
    } else if (field->length == 0 && field->type == MR_DOUBLE) {
        append_values(cells, range, MR_DOUBLE);
    } else {
        append_values(cells, range, MR_NONE);
    }
}
