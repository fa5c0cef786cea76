#include "result/read/table_pairs.h"

#include <stdlib.h>

#include "base/array.h"
#include "result/render/table_text.h"

/* The columns of the key, or those of the value. */
typedef struct pair_side {
    mr_schema columns;
    size_t first_column;
    table_text lines;
    buffer text;
    size_t first_row; /* in the batch, of the rows that `text` holds */
    size_t end_row;
} pair_side;

struct table_pairs {
    pair_side key;
    pair_side value;
    row_visit_fn *visit;
    void *context;
    failure *why;
};

static bool init_side(pair_side *side, const mr_schema *table, size_t first, size_t end,
                      failure *why)
{
    side->columns = (mr_schema){table->fields + first, end - first, 0};
    side->first_column = first;
    text_dialect tsv = {.has_columns = true, .separator = '\t'};
    return first == end || table_text_init(&side->lines, side->columns, tsv, why);
}

table_pairs *table_pairs_new(const mr_schema *table, row_visit_fn *visit, void *context,
                             failure *why)
{
    table_pairs *pairs = array_new(1, sizeof *pairs, why);
    size_t keys = max_u64(table->key_count, 1);
    if (pairs == NULL || !init_side(&pairs->key, table, 0, keys, why) ||
        !init_side(&pairs->value, table, keys, table->count, why)) {
        table_pairs_free(pairs);
        return NULL;
    }
    pairs->visit = visit;
    pairs->context = context;
    pairs->why = why;
    return pairs;
}

void table_pairs_free(table_pairs *pairs)
{
    if (pairs != NULL) {
        table_text_free(&pairs->key.lines);
        table_text_free(&pairs->value.lines);
        buffer_free(&pairs->key.text);
        buffer_free(&pairs->value.text);
        free(pairs);
    }
}

/* Rows must be asked for in order. */
static bool text_of(pair_side *side, const mr_batch *batch, size_t row, mr_bytes *text,
                    failure *why)
{
    const mr_field *field = side->columns.fields;
    const mr_column *columns = batch->columns + side->first_column;
    if (side->columns.count == 0) {
        *text = mr_no_value();
        return true;
    }
    if (side->columns.count == 1 &&
        (field_is_variable(field) || field->type > 0 || mr_is_null(columns, row))) {
        *text = mr_value_at(field, columns, row);
        return true;
    }
    if (row >= side->end_row) {
        buffer_clear(&side->text);
        mr_batch part = {&side->columns, columns, batch->rows};
        side->first_row = row;
        side->end_row = row + table_text_rows(&side->lines, &part, row, &side->text, why);
        if (side->end_row == row) {
            return false;
        }
    }
    const size_t *end = &side->lines.line_ends[row - side->first_row];
    size_t start = row > side->first_row ? end[-1] : 0;
    *text = mr_bytes_of(side->text.data + start, *end - 1 - start);
    return true;
}

bool table_pairs_visit(void *pairs, const mr_batch *batch, uint64_t first_number)
{
    table_pairs *self = pairs;
    self->key.end_row = self->value.end_row = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        record pair;
        if (!text_of(&self->key, batch, row, &pair.key, self->why) ||
            !text_of(&self->value, batch, row, &pair.value, self->why)) {
            return false;
        }
        pair.key = pair.key.data != NULL ? pair.key : mr_string("");
        if (!self->visit(self->context, &pair, first_number + row)) {
            return false;
        }
    }
    return true;
}
