/* A CSV file whose dialect and columns are known. */
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "input/parser/csv_reader.h"
#include "input/parser/csv_split.h"
#include "input/parser/known_table.h"

typedef struct known_csv {
    batch_source source;
    table_window window;
    csv_layout layout;
    csv_reader reader;
    mr_builder *builder;
} known_csv;

static const mr_batch *next_batch(batch_source *source, failure *why)
{
    known_csv *csv = (known_csv *)source;
    const mr_schema *schema = csv->reader.request->schema;
    bool going = csv_reader_next(&csv->reader, why) && csv->reader.rows > 0;
    for (size_t i = 0; going && i < schema->count; i++) {
        column_target target = {.builder = csv->builder,
                                .column = i,
                                .field = &schema->fields[i],
                                .style = NUMBERS_POINT,
                                .declared = true};
        going = csv_convert_column(&csv->reader, i, &target, why);
    }
    const mr_batch *batch = going ? mr_builder_take(csv->builder) : NULL;
    if (going && batch == NULL) {
        fail_memory(why);
    }
    return batch;
}

static void free_csv(batch_source *source)
{
    known_csv *csv = (known_csv *)source;
    mr_builder_free(csv->builder);
    csv_reader_close(&csv->reader);
    csv_layout_free(&csv->layout);
    table_window_free(&csv->window);
    free(csv);
}

static bool pass_header(known_csv *csv, const table_request *request, failure *why)
{
    mr_bytes head;
    if (!table_window_view(&csv->window, 0, 8, &head, why)) {
        return false;
    }
    uint64_t start = byte_order_mark_size(head);
    start += head.size > 6 && strncasecmp(head.data, "sep=", 4) == 0 && head.data[5] == '\n' &&
                     head.data[4] == csv->layout.syntax.separator
                 ? 6
                 : 0;
    /* No header is empty, so its first byte starts no other record. */
    csv_state state = csv_step(csv->layout.syntax, CSV_RECORD_START, head.data[start]);
    return csv_find_record(request, &csv->layout, &csv->window, start + 1, (uint8_t)state,
                           &csv->layout.data_start, why);
}

batch_source *csv_read_known(const table_request *request, failure *why)
{
    known_csv *csv = array_new(1, sizeof *csv, why);
    if (csv == NULL) {
        return NULL;
    }
    const mr_schema *schema = request->schema;
    csv->source = (batch_source){next_batch, free_csv};
    csv->window.source = request->source;
    csv->layout = (csv_layout){.syntax = {request->options->separator, true},
                               .keeps_empty_rows = true,
                               .width = schema->count};
    csv->builder = mr_builder_new(schema);
    bool ok = csv->builder != NULL || fail_memory(why);
    for (size_t i = 0; ok && i < schema->count; i++) {
        ok = name_index_add(&csv->layout.columns, mr_string(schema->fields[i].name), why) !=
             NAME_ABSENT;
    }
    if (ok && pass_header(csv, request, why) &&
        csv_reader_open(&csv->reader, request, &csv->layout, &csv->window, why)) {
        return &csv->source;
    }
    free_csv(&csv->source);
    return NULL;
}
