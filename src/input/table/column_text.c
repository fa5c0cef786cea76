/* --column: the values of one column as the records of a job that reads text. */
#include "input/table/table_delivery.h"

/* How far a batch has been handed over. */
typedef struct text_cursor {
    table_delivery *target;
    const table_rows *rows;
    size_t next_row;
    size_t first_line; /* the row of the first of the lines that wait */
} text_cursor;

static bool deliver_text(text_cursor *at, mr_bytes text, mr_shape shape, size_t row)
{
    delivery *to = &at->target->context->to;
    uint64_t offset = table_row_offset(at->rows, row);
    to->end = offset + 1;
    return deliver(to, text, shape, offset);
}

static bool flush_lines(text_cursor *at, failure *why)
{
    buffer *lines = &at->target->lines;
    bool more =
        buffer_check(lines, why) &&
        (lines->size == 0 || deliver_text(at, buffer_bytes(lines), MR_LINES, at->first_line));
    buffer_clear(lines);
    return more;
}

/* Rows that follow each other go as one block of lines, unless a value has a line end of its own.
 */
bool table_deliver_text(table_delivery *self, const table_rows *rows, const uint32_t *kept,
                        size_t count, failure *why)
{
    delivery *to = &self->context->to;
    const mr_field *field = table_of(self->context)->given.fields;
    text_cursor at = {self, rows, 0, 0};
    bool more = true;
    for (size_t i = 0; more && i < count; i++) {
        size_t row = kept[i];
        mr_bytes value = mr_value_at(field, self->columns, row);
        if (value.data == NULL) {
            continue;
        }
        bool is_alone = to->request->single_records || memchr(value.data, '\n', value.size) != NULL;
        if (is_alone || row > at.next_row) {
            more = flush_lines(&at, why);
            to->records_left_out += row - at.next_row;
        }
        at.next_row = row + 1;
        if (is_alone) {
            more = more && deliver_text(&at, value, MR_ONE_RECORD, row);
        } else {
            at.first_line = self->lines.size == 0 ? row : at.first_line;
            buffer_append(&self->lines, value.data, value.size);
            buffer_append(&self->lines, "\n", 1);
        }
    }
    more = more && flush_lines(&at, why);
    to->records_left_out += rows->batch->rows - at.next_row;
    /* The rows of later splits are numbered after those left out at the end of this one. */
    return more && (to->records_left_out == 0 ||
                    deliver_text(&at, mr_string(""), MR_LINES, rows->batch->rows - 1));
}
