#include "apps/millrace/top_rows.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "record/number_text.h"

typedef enum value_class {
    CLASS_NONE,
    CLASS_NAN,
    CLASS_TEXT,
    CLASS_NUMBER
} value_class;

struct ranked_row {
    long double number; /* holds any int64_t exactly */
    value_class class;
    uint64_t arrival;
    record row; /* once it is kept, key and value share one allocation */
};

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

/* Puts `row` in the place of the heap's top. */
static void sink(top_rows *top, size_t count, ranked_row row)
{
    ranked_row *rows = top->rows;
    size_t place = 0;
    for (size_t child = 1; child < count; place = child, child = 2 * child + 1) {
        child += child + 1 < count && is_better(top, &rows[child], &rows[child + 1]);
        if (!is_better(top, &row, &rows[child])) {
            break;
        }
        rows[place] = rows[child];
    }
    rows[place] = row;
}

static void rise(top_rows *top, ranked_row row)
{
    size_t place = top->count++;
    for (; place > 0 && is_better(top, &top->rows[(place - 1) / 2], &row);
         place = (place - 1) / 2) {
        top->rows[place] = top->rows[(place - 1) / 2];
    }
    top->rows[place] = row;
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

bool top_rows_offer(top_rows *top, const record *row, failure *why)
{
    ranked_row ranked = {.row = *row, .arrival = top->seen++};
    ranked.class = classify(top->schema.value, row->value, &ranked.number);
    if (top->count < top->wanted) {
        ranked_row *rows = array_grow(top->rows, &top->capacity, top->count + 1, sizeof *rows, why);
        if (rows == NULL) {
            return false;
        }
        top->rows = rows;
        if (!keep_bytes(&ranked.row, why)) {
            return false;
        }
        rise(top, ranked);
    } else if (top->count > 0 && is_better(top, &ranked, &top->rows[0])) {
        if (!keep_bytes(&ranked.row, why)) {
            return false;
        }
        free((char *)top->rows[0].row.key.data);
        sink(top, top->count, ranked);
    }
    return true;
}

void top_rows_sort(top_rows *top)
{
    for (size_t count = top->count; count > 1; count--) {
        ranked_row last = top->rows[count - 1];
        top->rows[count - 1] = top->rows[0];
        sink(top, count - 1, last);
    }
}

const record *top_rows_at(const top_rows *top, size_t index)
{
    return &top->rows[index].row;
}

void top_rows_free(top_rows *top)
{
    for (size_t i = 0; i < top->count; i++) {
        free((char *)top->rows[i].row.key.data);
    }
    free(top->rows);
}
