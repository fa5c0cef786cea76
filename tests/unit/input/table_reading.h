/* Reads a table in memory as the engine does, and prints it: "a:int64|b:text", then a line for each
 * row, with ~ for a null. */
#ifndef TESTS_UNIT_INPUT_TABLE_READING_H
#define TESTS_UNIT_INPUT_TABLE_READING_H

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/parser/json_parser.h"
#include "input/parser/table_format.h"

typedef struct table_reading {
    const table_format *format;
    table_options options;
    mr_bytes text;
    size_t split;       /* 0 for a source that cannot seek */
    const char *wanted; /* one column, or NULL for all */
    bool with_lines;    /* each row is printed after its line number */

    buffer printed;
    bool started_again;
    uint64_t rows_left_out;
    size_t position;
} table_reading;

static inline bool read_memory(void *context, char *into, size_t size, size_t *got, failure *why)
{
    (void)why;
    table_reading *reading = context;
    /* A pipe gives less than is asked for. */
    size = reading->split == 0 ? min_u64(size, 1 + reading->position % 5000) : size;
    *got = min_u64(size, reading->text.size - reading->position);
    memcpy(into, reading->text.data + reading->position, *got);
    reading->position += *got;
    return true;
}

static inline bool seek_memory(void *context, uint64_t offset, failure *why)
{
    table_reading *reading = context;
    reading->position = offset;
    return offset <= reading->text.size || fail(why, "a seek past the end");
}

static inline void print_value(buffer *out, const mr_field *field, mr_bytes value)
{
    if (value.data == NULL) {
        buffer_append(out, "~", 1);
    } else if (field->type == MR_TEXT || field->type == MR_BYTES) {
        buffer_append(out, value.data, value.size);
    } else if (field->type == MR_BOOL) {
        buffer_printf(out, "%s", value.data[0] != 0 ? "true" : "false");
    } else if (field->type == MR_DATE) {
        buffer_printf(out, "%d", *(const int32_t *)(const void *)value.data);
    } else {
        for (size_t at = 0; at < value.size; at += 8) {
            mr_bytes element = mr_bytes_of(value.data + at, 8);
            buffer_append(out, " ", at > 0);
            if (field->type == MR_DOUBLE) {
                buffer_printf(out, "%.15g", mr_as_double(element));
            } else {
                buffer_printf(out, "%" PRId64, mr_as_int(element));
            }
        }
    }
}

static inline bool print_rows(void *context, const table_rows *rows, failure *why)
{
    table_reading *reading = context;
    const mr_batch *batch = rows->batch;
    for (size_t row = 0; row < batch->rows; row++) {
        buffer_append(&reading->printed, "\n", 1);
        if (reading->with_lines) {
            buffer_printf(&reading->printed, "%" PRIu64 ":",
                          table_window_line(rows->window, rows->offset + rows->starts[row]));
        }
        for (size_t i = 0; i < batch->schema->count; i++) {
            const mr_field *field = &batch->schema->fields[i];
            buffer_append(&reading->printed, "|", i > 0);
            print_value(&reading->printed, field, mr_value_at(field, &batch->columns[i], row));
        }
    }
    return buffer_check(&reading->printed, why);
}

static inline bool scan_and_merge(const table_format *format, const table_request *request,
                                  table_evidence *merged, failure *why)
{
    table_evidence part = {0};
    buffer encoded = {0};
    bool ok = format->scan(request, &part, why);
    table_evidence_encode(&part, &encoded);
    cursor in = cursor_over(buffer_bytes(&encoded));
    ok = ok && table_evidence_merge(merged, &in, why);
    table_evidence_free(&part);
    buffer_free(&encoded);
    return ok;
}

/* Scans into `evidence` if there is any, and else reads. */
static inline bool pass_over_ranges(table_reading *reading, table_request request,
                                    table_evidence *evidence, failure *why)
{
    const table_format *format = reading->format;
    table_sink sink = {.take = print_rows, .context = reading};
    bool ok = true;
    do {
        request.range.start = request.range.end;
        request.range.end = reading->split > 0 ? request.range.start + reading->split : UINT64_MAX;
        reading->position = 0;
        ok = evidence != NULL ? scan_and_merge(format, &request, evidence, why)
                              : format->read(&request, &sink, why);
        if (ok && request.guess == NULL && format->summarize != NULL && reading->split > 0) {
            table_summary summary = {0};
            ok = format->summarize(&request, &summary, why);
            request.range.state = summary.after[request.range.state];
        }
    } while (ok && request.range.end < reading->text.size);
    reading->rows_left_out = sink.rows_left_out;
    return ok;
}

static inline bool read_by_evidence(table_reading *reading, table_request request,
                                    const table_evidence *evidence, failure *why)
{
    static const char *const TYPES[] = {"bytes", "int64", "double", "none",
                                        "text",  "bool",  "date",   "timestamp"};
    mr_field *fields = array_new(evidence->count, sizeof *fields, why);
    mr_schema schema = {fields, 0, 0};
    buffer_clear(&reading->printed);
    for (size_t i = 0; fields != NULL && i < evidence->count; i++) {
        const column_evidence *column = &evidence->columns[i];
        if (reading->wanted != NULL ? strcmp(reading->wanted, column->name) == 0
                                    : column_is_listed(column)) {
            mr_field field = fields[schema.count++] = table_column_field(request.options, column);
            buffer_printf(&reading->printed, "%s%s:%s", schema.count > 1 ? "|" : "", field.name,
                          TYPES[-field.type]);
        }
    }
    request.schema = &schema;
    bool ok = fields != NULL &&
              (reading->wanted == NULL || schema.count > 0 || refuse(why, "no such column")) &&
              pass_over_ranges(reading, request, NULL, why);
    free(fields);
    return ok;
}

static inline bool read_table(table_reading *reading, failure *why)
{
    table_options *options = &reading->options;
    options->record_limit = options->record_limit > 0 ? options->record_limit : 1 << 20;
    table_source source = {"t", reading, read_memory, reading->split > 0 ? seek_memory : NULL,
                           reading->text.size};
    table_probe probe = {0};
    reading->position = 0;
    bool ok = reading->format->probe(options, &source, &probe, why);
    mr_field wanted = {.name = reading->wanted};
    mr_schema schema = {&wanted, reading->wanted != NULL, 0};
    table_request request = {.options = options,
                             .source = &source,
                             .layout = buffer_bytes(&probe.layout),
                             .schema = &schema,
                             .all_columns = reading->wanted == NULL,
                             .guess = &probe.evidence};
    failure refusal = {0};
    reading->started_again = ok && !read_by_evidence(reading, request, &probe.evidence, &refusal);
    if (reading->started_again) {
        table_evidence exact = {0};
        request.guess = NULL;
        ok = (refusal.status == MR_REFUSED || fail_as(why, &refusal)) &&
             pass_over_ranges(reading, request, &exact, why) &&
             read_by_evidence(reading, request, &exact, why);
        table_evidence_free(&exact);
    }
    table_probe_free(&probe);
    buffer_printf(&reading->printed, "%s", "");
    return ok;
}

#endif
