#include "input/parser/csv_layout.h"

void csv_layout_encode(const csv_layout *layout, buffer *out)
{
    buffer_put_u64(out, (uint8_t)layout->syntax.separator);
    buffer_put_u64(out, layout->syntax.quotes);
    buffer_put_u64(out, layout->style);
    buffer_put_u64(out, layout->padded);
    buffer_put_u64(out, layout->stray_quotes);
    buffer_put_u64(out, layout->keeps_empty_rows);
    buffer_put_u64(out, layout->checks_totals);
    buffer_put_u64(out, layout->is_exact);
    buffer_put_u64(out, layout->quotes_all);
    buffer_put_u64(out, layout->width);
    buffer_put_bytes(out, buffer_bytes(&layout->header));
    buffer_put_bytes(out, buffer_bytes(&layout->quotes_text));
    buffer_put_u64(out, layout->header_start);
    buffer_put_u64(out, layout->data_start);
    for (size_t i = 0; i < CSV_SAMPLES; i++) {
        buffer_put_u64(out, layout->samples[i]);
    }
    buffer_put_u64(out, layout->columns.count);
    for (size_t i = 0; i < layout->columns.count; i++) {
        buffer_put_bytes(out, layout->columns.names[i]);
    }
}

bool csv_layout_decode(mr_bytes encoded, csv_layout *layout, failure *why)
{
    cursor in = cursor_over(encoded);
    layout->syntax.separator = (char)cursor_u32(&in);
    layout->syntax.quotes = cursor_u32(&in) != 0;
    layout->style = (number_style)cursor_u32(&in);
    layout->padded = cursor_u32(&in) != 0;
    layout->stray_quotes = cursor_u32(&in) != 0;
    layout->keeps_empty_rows = cursor_u32(&in) != 0;
    layout->checks_totals = cursor_u32(&in) != 0;
    layout->is_exact = cursor_u32(&in) != 0;
    layout->quotes_all = cursor_u32(&in) != 0;
    layout->width = cursor_u32(&in);
    mr_bytes header = cursor_bytes(&in);
    buffer_append(&layout->header, header.data, header.size);
    mr_bytes quotes_text = cursor_bytes(&in);
    buffer_append(&layout->quotes_text, quotes_text.data, quotes_text.size);
    layout->header_start = cursor_u64(&in);
    layout->data_start = cursor_u64(&in);
    for (size_t i = 0; i < CSV_SAMPLES; i++) {
        layout->samples[i] = cursor_u64(&in);
    }
    for (size_t left = cursor_count(&in); left > 0; left--) {
        if (name_index_add(&layout->columns, cursor_bytes(&in), why) == NAME_ABSENT) {
            return false;
        }
    }
    return buffer_check(&layout->header, why) && buffer_check(&layout->quotes_text, why) &&
           cursor_check(&in, "the layout of a CSV file", why);
}

void csv_layout_free(csv_layout *layout)
{
    name_index_free(&layout->columns);
    buffer_free(&layout->header);
    buffer_free(&layout->quotes_text);
}
