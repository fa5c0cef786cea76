#include "apps/millrace/top_rows.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "record/number_text.h"
#include "record/row_codec.h"
#include "result/read/range.h"

typedef enum value_class {
    CLASS_NONE,
    CLASS_NAN,
    CLASS_TEXT,
    CLASS_NUMBER
} value_class;

typedef struct ranked_row {
    long double number; /* holds any int64_t exactly */
    value_class class;
    uint64_t arrival;
    record row; /* once it is kept, key and value share one allocation */
} ranked_row;

typedef struct top_rows {
    result_schema schema;
    uint64_t wanted;
    uint64_t seen;
    ranked_row *rows;
    size_t count;
    size_t capacity;
    bool is_full;  /* the first `wanted` rows are sorted, and a new row must beat the last */
    size_t column; /* of a table, to rank by */
    encoded_fields keys;
    encoded_fields values;
    failure *why;
} top_rows;

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

/* Reads the first field, between blanks or up to a comma, as in "9<tab>x" or what `uniq -c` and
 * `wc` print. Words such as "inf" stay words. */
static bool parse_text(mr_bytes text, long double *number)
{
    for (; text.size > 0 && is_blank(text.data[0]); text.size--) {
        text.data++;
    }
    size_t size = 0;
    while (size < text.size && !is_blank(text.data[size]) && text.data[size] != ',') {
        size++;
    }
    text.size = size;
    int64_t whole = 0;
    double real = 0;
    if (number_parse(text, MR_INT64, &whole)) {
        *number = (long double)whole;
        return true;
    }
    bool is_real =
        memchr(text.data, 'n', text.size) == NULL && number_parse(text, MR_DOUBLE, &real);
    *number = real;
    return is_real;
}

static value_class classify(mr_type type, mr_bytes value, long double *number)
{
    if (value.data == NULL) {
        return CLASS_NONE;
    }
    if (type_is_number(type)) {
        *number = type == MR_INT64 ? (long double)mr_as_int(value) : mr_as_double(value);
        return isnan(*number) ? CLASS_NAN : CLASS_NUMBER;
    }
    return parse_text(value, number) ? CLASS_NUMBER : CLASS_TEXT;
}

static bool is_better(const top_rows *top, const ranked_row *a, const ranked_row *b)
{
    if (a->class != b->class) {
        return a->class > b->class;
    }
    if (a->class == CLASS_NUMBER && a->number != b->number) {
        return a->number > b->number;
    }
    int order = a->class == CLASS_TEXT ? mr_compare(b->row.value, a->row.value) : 0;
    if (order == 0) {
        result_schema by_key = {.key = top->schema.key, .order = ORDER_NUMERIC};
        order = schema_compare(&by_key, a->row.key, b->row.key);
    }
    return order != 0 ? order < 0 : a->arrival < b->arrival;
}

static int compare_rows(const void *a, const void *b, void *top)
{
    return is_better(top, a, b) ? -1 : a != b;
}

/* Sorts the rows, and drops all but the first `count`. */
static void keep_best(top_rows *top, uint64_t count)
{
    if (top->count > 0 && count > 0) {
        qsort_r(top->rows, top->count, sizeof *top->rows, compare_rows, top);
    }
    while (top->count > count) {
        free((char *)top->rows[--top->count].row.key.data);
    }
}

static bool keep_bytes(record *row, failure *why)
{
    char *copy = array_new(row->key.size + row->value.size, 1, why);
    if (copy == NULL) {
        return false;
    }
    row->key.data = memcpy(copy, row->key.data, row->key.size);
    if (row->value.data != NULL) {
        row->value.data = memcpy(copy + row->key.size, row->value.data, row->value.size);
    }
    return true;
}

static bool offer(top_rows *top, const record *row, mr_type type, mr_bytes value)
{
    failure *why = top->why;
    ranked_row ranked = {.row = *row, .arrival = top->seen++};
    ranked.class = classify(type, value, &ranked.number);
    if (top->wanted == 0 ||
        (top->is_full && !is_better(top, &ranked, &top->rows[top->wanted - 1]))) {
        return true;
    }
    ranked_row *rows = array_grow(top->rows, &top->capacity, top->count + 1, sizeof *rows, why);
    top->rows = rows != NULL ? rows : top->rows;
    if (rows == NULL || !keep_bytes(&ranked.row, why)) {
        return false;
    }
    rows[top->count++] = ranked;
    if (top->count > top->wanted + top->wanted / 2) {
        keep_best(top, top->wanted);
        top->is_full = true;
    }
    return true;
}

static bool offer_pair(void *context, const record *row, uint64_t number)
{
    (void)number;
    top_rows *top = context;
    return offer(top, row, top->schema.value, row->value);
}

static bool offer_batch(void *context, const mr_batch *batch, uint64_t first_number)
{
    (void)first_number;
    top_rows *top = context;
    const mr_schema *table = &top->schema.table;
    const mr_field *field = &table->fields[top->column];
    bool ok = row_encode_keys(&top->keys, table, batch->columns, batch->rows, top->why) &&
              row_encode_values(&top->values, table, batch->columns, batch->rows, top->why);
    for (size_t i = 0; ok && i < batch->rows; i++) {
        mr_bytes value = mr_value_at(field, &batch->columns[top->column], i);
        int64_t days = 0;
        if (field->type == MR_DATE && value.data != NULL) {
            days = mr_date_at(&batch->columns[top->column], i);
            value = mr_bytes_of(&days, sizeof days);
        }
        ok = offer(top, &(record){top->keys.rows[i], top->values.rows[i]},
                   field->type == MR_DOUBLE ? MR_DOUBLE : MR_INT64, value);
    }
    return ok;
}

static bool choose_column(top_rows *top, const char *by, failure *why)
{
    const mr_schema *table = &top->schema.table;
    if (!schema_is_table(&top->schema)) {
        return by == NULL || strcmp(by, "values") == 0 ||
               refuse(why, "--by is for tables, and this result has keys and values");
    }
    buffer names = {0};
    top->column = SIZE_MAX;
    for (size_t i = 0; i < table->count; i++) {
        const mr_field *field = &table->fields[i];
        bool is_number = type_is_number(field->type) && field->length == 0;
        if (is_number || field->type == MR_DATE || field->type == MR_TIMESTAMP) {
            buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", field->name);
            top->column = (by != NULL ? strcmp(by, field->name) == 0 : is_number) ? i : top->column;
        }
    }
    bool ok = top->column != SIZE_MAX ||
              (buffer_check(&names, why) && refuse(why,
                                                   "--top ranks by a column of numbers, dates or "
                                                   "times, which --by names; the table has %s",
                                                   names.size > 0 ? names.data : "none"));
    buffer_free(&names);
    return ok;
}

static bool print_sorted(const top_rows *top, const writer_settings *printed, failure *why)
{
    format_writer *writer = format_writer_new(printed, why);
    bool going = writer != NULL && writer->begin(writer, NULL, why);
    for (size_t i = 0; going && i < top->count; i++) {
        going = writer->add(writer, top->rows[i].row.key, top->rows[i].row.value, why);
    }
    if (going) {
        writer->end(writer, NULL, &(part_summary){0}, why);
    }
    format_writer_free(writer);
    return !failure_is_set(why);
}

bool top_rows_print(const result *opened, uint64_t wanted, const char *by,
                    const writer_settings *printed, failure *why)
{
    top_rows top = {.schema = result_get_schema(opened), .wanted = wanted, .why = why};
    row_range all = {0, UINT64_MAX};
    bool ok = choose_column(&top, by, why) &&
              (schema_is_table(&top.schema)
                   ? result_visit_batches(opened, all, NULL, 0, offer_batch, &top, why)
                   : result_visit_rows(opened, all, offer_pair, &top, why));
    keep_best(&top, wanted);
    ok = ok && !failure_is_set(why) && print_sorted(&top, printed, why);
    keep_best(&top, 0);
    encoded_fields_free(&top.keys);
    encoded_fields_free(&top.values);
    free(top.rows);
    return ok;
}
