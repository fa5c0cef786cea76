/* CSV and TSV as a format of table. */
#include <stdlib.h>

#include "base/array.h"
#include "input/parser/csv_reader.h"
#include "input/parser/csv_split.h"

enum {
    SAMPLE_SIZE = 16 * 1024
};

static const mr_schema NO_COLUMNS = {0};

static size_t column_of(const table_request *request, const csv_layout *layout, size_t wanted)
{
    return table_find_column(request, &layout->columns, request->schema->fields[wanted].name);
}

/* For each column of the file, its number in the evidence; NAME_ABSENT if it is not wanted. */
static size_t *list_entries(const table_request *request, const csv_layout *layout,
                            table_evidence *evidence, failure *why)
{
    size_t *entries = array_new(layout->columns.count, sizeof *entries, why);
    for (size_t i = 0; entries != NULL && !request->all_columns && i < request->schema->count;
         i++) {
        size_t column = column_of(request, layout, i);
        if (column != NAME_ABSENT) {
            entries[column] = 1;
        }
    }
    for (size_t i = 0; entries != NULL && i < layout->columns.count; i++) {
        bool wanted = request->all_columns || entries[i] != 0;
        entries[i] =
            wanted ? table_evidence_add(evidence, layout->columns.names[i], why) : NAME_ABSENT;
        if (wanted && entries[i] == NAME_ABSENT) {
            free(entries);
            return NULL;
        }
    }
    return entries;
}

static bool scan_range(const table_request *request, const csv_layout *layout, table_window *window,
                       table_evidence *evidence, failure *why)
{
    size_t *entries = list_entries(request, layout, evidence, why);
    if (entries == NULL) {
        return false;
    }
    csv_reader reader;
    bool ok = csv_reader_open(&reader, request, layout, window, why);
    while (ok && (ok = csv_reader_next(&reader, why)) && reader.rows > 0) {
        for (size_t i = 0; ok && !request->options->as_records && i < layout->columns.count; i++) {
            ok =
                entries[i] == NAME_ABSENT || csv_scan_column(&reader, i, evidence, entries[i], why);
        }
    }
    csv_reader_close(&reader);
    free(entries);
    return ok;
}

/* What a sample refuses is left for the read to find, since the sample may have started amiss. */
static bool scan_samples(table_request request, csv_layout *layout, table_window *window,
                         table_probe *probe, failure *why)
{
    table_evidence *evidence = &probe->evidence;
    const table_source *source = request.source;
    uint64_t starts[CSV_SAMPLES] = {0};
    request.guess = evidence;
    for (size_t i = 0; i < CSV_SAMPLES; i++) {
        uint64_t near = source->size / CSV_SAMPLES * (i + 1) - SAMPLE_SIZE;
        if (!csv_find_record(&request, layout, window, near, TABLE_STATE_UNKNOWN, &starts[i],
                             why)) {
            return false;
        }
        if (starts[i] >= source->size || probe->only_layout) {
            continue;
        }
        request.range = (table_range){starts[i], starts[i] + SAMPLE_SIZE, CSV_RECORD_START};
        failure problem = {0};
        if (!scan_range(&request, layout, window, evidence, &problem) &&
            problem.status != MR_REFUSED) {
            return fail_as(why, &problem);
        }
    }
    memcpy(layout->samples, starts, sizeof starts);
    return true;
}

static bool probe_csv(const table_options *options, const table_source *source, table_probe *probe,
                      failure *why)
{
    table_request request = {
        .options = options, .source = source, .schema = &NO_COLUMNS, .all_columns = true};
    table_window window = {.source = source};
    csv_layout layout = {0};
    bool ok = csv_layout_detect(&request, &window, &layout, &probe->title_lines, why);
    uint64_t head_end = layout.data_start + CSV_HEAD_SIZE;
    request.range = (table_range){0, probe->only_layout ? 0 : head_end, CSV_RECORD_START};
    ok = ok && scan_range(&request, &layout, &window, &probe->evidence, why) &&
         (source->seek == NULL || source->size <= head_end ||
          scan_samples(request, &layout, &window, probe, why));
    csv_layout_encode(&layout, &probe->layout);
    csv_layout_free(&layout);
    table_window_free(&window);
    return ok && buffer_check(&probe->layout, why);
}

static bool summarize_csv(const table_request *request, table_summary *summary, failure *why)
{
    table_window window = {.source = request->source};
    csv_layout layout = {0};
    bool ok = csv_layout_decode(request->layout, &layout, why) &&
              csv_summarize(&layout, &window, request->range, summary, why);
    csv_layout_free(&layout);
    table_window_free(&window);
    return ok;
}

static bool scan_csv(const table_request *request, table_evidence *evidence, failure *why)
{
    table_window window = {.source = request->source};
    csv_layout layout = {0};
    bool ok = csv_layout_decode(request->layout, &layout, why) &&
              scan_range(request, &layout, &window, evidence, why);
    csv_layout_free(&layout);
    table_window_free(&window);
    return ok;
}

typedef struct wanted_column {
    column_target target;
    size_t column; /* of the file, or NAME_ABSENT */
} wanted_column;

static bool read_rows(csv_reader *reader, mr_builder *builder, wanted_column *wanted,
                      table_sink *sink, failure *why)
{
    const table_request *request = reader->request;
    const csv_layout *layout = reader->layout;
    size_t count = request->schema->count;
    size_t present = 0;
    for (size_t i = 0; i < count; i++) {
        wanted[i] = (wanted_column){column_target_of(request, builder, i, layout->style),
                                    column_of(request, layout, i)};
        present += wanted[i].column != NAME_ABSENT;
    }
    if (request->all_columns && present < layout->columns.count) {
        return refuse(why, "%s has columns that the table lacks", request->source->path);
    }
    bool ok = true;
    while (ok && (ok = csv_reader_next(reader, why)) && reader->rows > 0) {
        for (size_t i = 0; ok && i < count; i++) {
            if (wanted[i].column != NAME_ABSENT) {
                ok = csv_convert_column(reader, wanted[i].column, &wanted[i].target, why);
                continue;
            }
            for (size_t row = 0; row < reader->rows; row++) {
                mr_builder_add(builder, i, mr_no_value());
            }
        }
        table_rows rows = {NULL, reader->offset, reader->starts, reader->window};
        ok = ok && deliver_rows(builder, reader->rows, rows, sink, why);
    }
    sink->rows_left_out += reader->rows_left_out;
    return ok;
}

static bool pass_header(const csv_layout *layout, table_window *window, table_sink *sink,
                        uint64_t offset, failure *why)
{
    mr_bytes header;
    size_t size = layout->data_start - layout->header_start;
    if (layout->width == 0 ||
        !table_window_view(window, layout->header_start, size, &header, why)) {
        return false;
    }
    for (header.size = min_u64(header.size, size);
         header.size > 0 && is_line_end(header.data[header.size - 1]);) {
        header.size--;
    }
    return sink->take_record(sink->context, header, offset, true);
}

/* No record is left out, so the batch is the latest records of the index. */
static bool pass_records(csv_reader *reader, table_sink *sink, failure *why)
{
    const csv_index *index = &reader->index;
    bool more = true;
    while (more && (more = csv_reader_next(reader, why)) && reader->rows > 0) {
        const uint32_t *record_ends = index->record_ends + reader->next_record - reader->rows;
        for (size_t i = 0; more && i < reader->rows; i++) {
            uint32_t start = reader->starts[i];
            mr_bytes text = mr_bytes_of(reader->text.data + start,
                                        index->field_ends[record_ends[i] - 1] - start);
            more = sink->take_record(sink->context, text, reader->offset + start, false);
        }
    }
    return more;
}

static bool read_csv(const table_request *request, table_sink *sink, failure *why)
{
    table_window window = {.source = request->source, .reads_little = request->is_sample};
    csv_layout layout = {0};
    csv_reader reader = {0};
    mr_builder *builder = mr_builder_new(request->schema);
    wanted_column *wanted = array_new(request->schema->count, sizeof *wanted, why);
    bool as_records = request->options->as_records;
    bool ok = wanted != NULL && (builder != NULL || fail_memory(why)) &&
              csv_layout_decode(request->layout, &layout, why) &&
              (!as_records || pass_header(&layout, &window, sink, request->range.start, why)) &&
              csv_reader_open(&reader, request, &layout, &window, why) &&
              (as_records ? pass_records(&reader, sink, why)
                          : read_rows(&reader, builder, wanted, sink, why));
    free(wanted);
    mr_builder_free(builder);
    csv_reader_close(&reader);
    csv_layout_free(&layout);
    table_window_free(&window);
    return ok;
}

const table_format CSV_FORMAT = {.name = "csv",
                                 .probe = probe_csv,
                                 .summarize = summarize_csv,
                                 .scan = scan_csv,
                                 .read = read_csv};
