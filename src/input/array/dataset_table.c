/* The extent counts steps of the longest filtered chunk, so that few chunks lie in two splits. */
#include "input/array/dataset_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/quantity.h"
#include "input/array/box.h"
#include "input/array/chunk_cache.h"
#include "input/array/dataset_column.h"
#include "record/batch.h"

enum {
    BATCHES_PER_READ = 16
};

typedef struct table_dataset {
    array_source source;
    chunk_cache cache;
    const char *elements; /* of the latest reading */
    bool is_wanted;
} table_dataset;

typedef struct dataset_table {
    table_dataset *datasets;
    size_t count;
    dataset_column *columns;
    size_t column_count;
    size_t column_capacity;
    uint64_t rows;
    uint64_t step;
    uint64_t bytes;
    uint64_t newest;
} dataset_table;

static bool recognise(const table_options *options, const char *path, const mr_bytes *head)
{
    static const char SIGNATURE[] = "\211HDF\r\n\32\n";
    static const char *const SUFFIXES[] = {".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4", ".mat"};
    if (head == NULL) {
        return false;
    }
    bool is_named_so = false;
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        is_named_so |= string_ends_with(path, SUFFIXES[i]);
    }
    return (is_named_so && options->datasets.count > 0) || classic_has_signature(*head) ||
           (head->size >= strlen(SIGNATURE) &&
            memcmp(head->data, SIGNATURE, strlen(SIGNATURE)) == 0);
}

static uint64_t rows_of(const dataset_layout *layout)
{
    return layout->dimensions > 0 ? layout->shape[0] : layout->count;
}

static bool add_columns(dataset_table *table, const array_source *source,
                        const table_options *options, failure *why)
{
    for (size_t i = 0; i < source->layout.field_count; i++) {
        dataset_column column = column_of(source, &source->layout.fields[i], options);
        for (size_t earlier = 0; earlier < table->column_count; earlier++) {
            const dataset_column *old = &table->columns[earlier];
            if (strcmp(old->field.name, column.field.name) == 0) {
                return refuse(why, "%s: the datasets %s and %s both give a column named %s",
                              source->path, old->source->name, source->name, old->field.name);
            }
        }
        if (!ARRAY_APPEND(table->columns, table->column_count, table->column_capacity, column,
                          why)) {
            return false;
        }
    }
    return true;
}

static bool add_dataset(dataset_table *table, const char *path, const char *name,
                        const table_options *options, failure *why)
{
    const array_source *first = &table->datasets->source;
    array_source *source = &table->datasets[table->count++].source;
    const dataset_layout *layout = &source->layout;
    if (!source_open(source, path, source != first ? first : NULL, name, options->raw_values,
                     why) ||
        !source_check(source, 0, UINT64_MAX, options->record_limit, &table->newest, why)) {
        return false;
    }
    table->rows = rows_of(&first->layout);
    table->step = max_u64(table->step, layout->is_filtered ? layout->chunk[0] : 1);
    table->bytes += layout->count * layout->element_size;
    if (rows_of(layout) != table->rows) {
        return refuse(why, "%s: the dataset %s has %" PRIu64 " rows, but %s has %" PRIu64, path,
                      first->name, table->rows, name, rows_of(layout));
    }
    return add_columns(table, source, options, why);
}

/* On failure too, it must be closed. */
static bool open_table(dataset_table *table, const char *path, const table_options *options,
                       failure *why)
{
    const string_list *names = &options->datasets;
    *table = (dataset_table){.datasets = array_new(names->count, sizeof *table->datasets, why)};
    bool ok = table->datasets != NULL;
    for (size_t i = 0; ok && i < names->count; i++) {
        ok = add_dataset(table, path, names->items[i], options, why);
    }
    return ok;
}

static void close_table(dataset_table *table)
{
    while (table->count > 0) {
        table_dataset *each = &table->datasets[--table->count];
        chunk_cache_free(&each->cache);
        source_close(&each->source);
    }
    free(table->datasets);
    free(table->columns);
}

/* The refusal of a name that no dataset has lists those that there are. */
static bool ask_for_datasets(const char *path, failure *why)
{
    array_source source;
    failure listing = {0};
    source_open(&source, path, NULL, "", true, &listing);
    source_close(&source);
    const char *names = strstr(listing.message, "; it has ");
    if (listing.error_number != DATASET_ABSENT || names == NULL) {
        return fail_as(why, &listing);
    }
    return refuse(why, "name the columns to read from %s with --dataset%s", path, names);
}

static bool probe(const table_options *options, const table_source *source, table_probe *found,
                  failure *why)
{
    if (options->datasets.count == 0) {
        return ask_for_datasets(source->path, why);
    }
    dataset_table table;
    bool ok = open_table(&table, source->path, options, why);
    for (size_t i = 0; ok && i < table.column_count; i++) {
        const dataset_column *column = &table.columns[i];
        ok = table_evidence_declare(&found->evidence, &column->field, source->path, why);
        bool has_units = column->units != NULL && column->field.type != MR_TIMESTAMP;
        buffer_put_string(&found->units, column->field.name);
        buffer_put_string(&found->units, has_units ? column->units : "");
        buffer_put_u64(&found->units, has_units ? column->time.calendar : 0);
    }
    found->extent = ok ? divide_up(table.rows, table.step) : 0;
    found->bytes = table.bytes;
    found->newest = table.newest;
    close_table(&table);
    return ok && buffer_check(&found->units, why);
}

static bool compare_units(const input_file *a, const input_file *b, failure *why)
{
    for (cursor ours = cursor_over(a->findings); ours.rest.size > 0 && !ours.failed;) {
        const char *name = cursor_string(&ours);
        const char *units = cursor_string(&ours);
        cf_calendar calendar = (cf_calendar)cursor_u32(&ours);
        for (cursor theirs = cursor_over(b->findings); theirs.rest.size > 0 && !theirs.failed;) {
            bool is_same_column = strcmp(cursor_string(&theirs), name) == 0;
            const char *other = cursor_string(&theirs);
            cf_calendar other_calendar = (cf_calendar)cursor_u32(&theirs);
            if (is_same_column && !units_are_same(units, other)) {
                return refuse(why, "the units differ: %s is in \"%s\" in %s but \"%s\" in %s", name,
                              units, a->path, other, b->path);
            }
            if (is_same_column && calendar != other_calendar) {
                return refuse(why, "the calendars differ: %s is %s in %s but %s in %s", name,
                              cf_calendar_name(calendar), a->path, cf_calendar_name(other_calendar),
                              b->path);
            }
        }
    }
    return true;
}

bool dataset_table_compare(const input_file *files, size_t count, failure *why)
{
    const input_file *first = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (files[i].findings.size > 0) {
            first = first != NULL && first->table == files[i].table ? first : &files[i];
            ok = mr_equal(first->findings, files[i].findings) ||
                 compare_units(first, &files[i], why);
        }
    }
    return ok;
}

typedef struct table_reading {
    dataset_table table;
    const table_request *request;
    table_sink *sink;
    size_t *wanted; /* the number in the table of each column of the request */
    mr_builder *builder;
    column_memory memory;
    uint64_t batch_rows;
    uint64_t read_rows;
    bool has_pointers;
} table_reading;

static table_dataset *dataset_of(const dataset_column *column)
{
    return (table_dataset *)column->source; /* its first member */
}

static bool choose_columns(table_reading *self, failure *why)
{
    const dataset_table *table = &self->table;
    const table_request *request = self->request;
    uint64_t row_size = 1;
    bool ok = true;
    for (size_t i = 0; ok && i < request->schema->count; i++) {
        const mr_field *field = &request->schema->fields[i];
        size_t at = 0;
        while (at < table->column_count &&
               strcmp(table->columns[at].field.name, field->name) != 0) {
            at++;
        }
        if (at == table->column_count || table->columns[at].field.type != field->type ||
            table->columns[at].field.length != field->length) {
            return fail(why, "%s has changed while the job ran", request->source->path);
        }
        self->wanted[i] = at;
        table_dataset *each = dataset_of(&table->columns[at]);
        row_size += field_width(field);
        if (!each->is_wanted) {
            each->is_wanted = true;
            row_size += table->columns[at].elements * each->source.layout.element_size;
            self->has_pointers |= each->source.layout.has_pointers;
            size_t share = request->options->record_limit / table->count;
            ok = chunk_cache_attach(&each->cache, &each->source, NULL,
                                    (cache_limits){share, share, request->scratch_folder}, why);
        }
    }
    self->batch_rows = clamp_u64(BATCH_MOST_BYTES / row_size, 1, BATCH_MOST_ROWS);
    self->read_rows = self->batch_rows * (self->has_pointers ? 1 : BATCHES_PER_READ);
    return ok;
}

static array_box box_of_rows(const array_source *source, uint64_t first, uint64_t rows)
{
    array_box box = box_of_shape(source->layout.shape);
    box.start[0] = first;
    box.shape[0] = rows;
    return box;
}

static bool read_elements(table_reading *self, uint64_t first, uint64_t rows, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->table.count; i++) {
        table_dataset *each = &self->table.datasets[i];
        array_box box = box_of_rows(&each->source, first, rows);
        ok = !each->is_wanted ||
             (each->elements = chunk_cache_read(&each->cache, &box, why)) != NULL;
    }
    return ok;
}

/* `skipped` rows of the latest reading come before the batch. */
static bool deliver_batch(table_reading *self, uint64_t first, uint64_t skipped, uint64_t rows,
                          failure *why)
{
    for (size_t i = 0; i < self->request->schema->count; i++) {
        const dataset_column *column = &self->table.columns[self->wanted[i]];
        array_box box = box_of_rows(column->source, first, rows);
        size_t offset = skipped * column->elements * column->source->layout.element_size;
        if (!column_append(column, &box, dataset_of(column)->elements + offset, &self->memory,
                           self->builder, i, why)) {
            return false;
        }
    }
    const mr_batch *taken = mr_builder_take(self->builder);
    if (taken == NULL) {
        return fail_memory(why);
    }
    mr_batch batch = {taken->schema, taken->columns, rows};
    return self->sink->take(self->sink->context, &(table_rows){.batch = &batch, .offset = first},
                            why);
}

static bool read_rows(table_reading *self, failure *why)
{
    const dataset_table *table = &self->table;
    uint64_t end = min_u64(self->request->range.end * table->step, table->rows);
    bool ok = true;
    for (uint64_t first = self->request->range.start * table->step; ok && first < end;) {
        uint64_t rows = min_u64(self->read_rows, end - first);
        ok = read_elements(self, first, rows, why);
        if (!ok && why->error_number == DATASET_TOO_MUCH_TEXT && rows > 1) {
            self->read_rows = divide_up(rows, 4);
            failure_clear(why);
            ok = true;
            continue;
        }
        for (uint64_t done = 0; ok && done < rows; done += self->batch_rows) {
            ok = deliver_batch(self, first + done, done, min_u64(self->batch_rows, rows - done),
                               why);
        }
        first += rows;
    }
    return ok;
}

/* HDF5 does not report the sources of a virtual dataset that it could not open. */
static bool check_again(const table_reading *self, failure *why)
{
    uint64_t newest = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < self->table.count; i++) {
        ok = source_check(&self->table.datasets[i].source, 0, UINT64_MAX,
                          self->request->options->record_limit, &newest, why);
    }
    return ok;
}

static bool read_range(const table_request *request, table_sink *sink, failure *why)
{
    table_reading self = {.request = request, .sink = sink};
    bool ok = open_table(&self.table, request->source->path, request->options, why) &&
              (self.wanted = array_new(request->schema->count, sizeof *self.wanted, why)) != NULL &&
              ((self.builder = mr_builder_new(request->schema)) != NULL || fail_memory(why)) &&
              choose_columns(&self, why) && read_rows(&self, why) && check_again(&self, why);
    close_table(&self.table);
    free(self.wanted);
    mr_builder_free(self.builder);
    buffer_free(&self.memory.gathered);
    buffer_free(&self.memory.decoded);
    buffer_free(&self.memory.missing);
    return ok;
}

const table_format DATASET_TABLE_FORMAT = {
    .name = "HDF5",
    .recognise = recognise,
    .probe = probe,
    .read = read_range,
};
