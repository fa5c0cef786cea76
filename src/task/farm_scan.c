/* A farm's plan reads a table: it lists the files, finds the types, and reads the rows as text. */
#include "task/farm_task.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/parser/table_value.h"
#include "record/columns.h"
#include "result/render/cells.h"

typedef struct table_scan {
    mr_task *task;
    mr_scan_fn *take;
    void *context;
    input_format format;
    input_list *files;
    split_plan *splits;
    row_filter *filter; /* applied here, so that both readings have the same rows */

    /* The rows from a first reading, in which the numbers of text files were text. */
    mr_spool *spellings;
    const mr_batch *spelled;
    size_t next_spelled;

    mr_member *row;
    size_t count;
    cell_writer cells;
} table_scan;

/* With `evidence` it only scans for types. */
static bool read_splits(table_scan *self, split_request request, table_evidence *evidence)
{
    failure *why = self->task->why;
    split_reader *reader = split_reader_new(&self->format, why);
    buffer split = {0};
    buffer found = {0};
    request.context = self;
    request.cancelled = self->task->cancelled;
    request.spill_folder = self->task->scratch_folder;
    for (uint32_t i = 0; !failure_is_set(why) && i < split_plan_count(self->splits); i++) {
        split.size = found.size = 0;
        split_plan_encode(self->splits, i, &split);
        request.split = buffer_bytes(&split);
        if (buffer_check(&split, why) && evidence == NULL) {
            split_reader_read(reader, &request, why);
        } else if (!split.failed &&
                   split_reader_prescan(reader, request, PRESCAN_TYPES, &found, why)) {
            table_evidence_merge(evidence, &(cursor){.rest = buffer_bytes(&found)}, why);
        }
    }
    buffer_free(&split);
    buffer_free(&found);
    split_reader_free(reader);
    return !failure_is_set(why);
}

static bool bind_columns(table_scan *self, const input_selection *selection, note_sink notes)
{
    failure *why = self->task->why;
    self->files = input_list_make(selection, &self->format, notes, why);
    if (self->files == NULL || !input_list_compare(self->files, &self->format, why)) {
        return false;
    }
    /* No file is cut, so no split has to guess where its rows start. */
    self->splits = split_plan_make(self->files, &self->format, INT64_MAX / 2, NO_NOTES, why);
    table_evidence *evidence = input_list_evidence(self->files, 0);
    table_evidence_forget_values(evidence);
    if (self->splits == NULL || (input_list_has_text_tables(self->files) &&
                                 !read_splits(self, (split_request){0}, evidence))) {
        return false;
    }
    buffer binding = {0};
    buffer_put_u64(&binding, false);
    table_binding_encode(evidence, 0, mr_string(""), &binding);
    bool ok = buffer_check(&binding, why) &&
              table_input_bind(self->format.tables, buffer_bytes(&binding), why);
    buffer_free(&binding);
    return ok;
}

static bool keep_spellings(void *context, const input_block *block)
{
    table_scan *self = context;
    mr_spool_add(self->spellings, block->batch, 0, block->batch->rows);
    return task_check(self->task);
}

static void set_type(input_table *table, size_t column, mr_type type)
{
    ((mr_field *)table->given.fields)[column].type = type;
    ((mr_field *)table->read.fields)[table->sources[column]].type = type;
}

static bool read_spellings(table_scan *self, input_table *table)
{
    bool has_any = false;
    for (size_t i = 0; i < self->count; i++) {
        const mr_field *field = &table->given.fields[i];
        self->row[i] = (mr_member){.name = field->name, .type = field->type};
        if (type_is_number(field->type) && field->length == 0 &&
            table_evidence_find(&table->evidence, field->name)->declared.path == NULL) {
            set_type(table, i, MR_TEXT);
            has_any = true;
        }
    }
    if (!has_any) {
        return true;
    }
    self->spellings = mr_spool_new(self->task, &table->given);
    bool ok = read_splits(self, (split_request){.take = keep_spellings}, NULL);
    for (size_t i = 0; i < self->count; i++) {
        set_type(table, i, self->row[i].type);
    }
    return ok;
}

/* No value unless the number has a text in its file. */
static mr_bytes find_spelling(const table_scan *self, size_t column)
{
    const mr_batch *spelled = self->spelled;
    return spelled != NULL && spelled->schema->fields[column].type == MR_TEXT &&
                   !mr_is_null(&spelled->columns[column], self->next_spelled)
               ? trim_spaces(mr_bytes_at(&spelled->columns[column], self->next_spelled))
               : mr_no_value();
}

static bool reads_as(mr_bytes spelled, double number)
{
    char text[128] = "";
    if (spelled.size == 0 || spelled.size >= sizeof text) {
        return false;
    }
    memcpy(text, spelled.data, spelled.size);
    char *end = NULL;
    double read = strtod(text, &end);
    return *end == '\0' && (read == number || isnan(read));
}

/* Appends the value's text, and returns its type. */
static mr_type append_value(table_scan *self, const mr_batch *batch, size_t column, size_t row)
{
    const mr_field *field = &batch->schema->fields[column];
    const mr_column *values = &batch->columns[column];
    buffer *text = &self->cells.text;
    size_t start = text->size;
    bool is_number = type_is_number(field->type) && field->length == 0;
    mr_type type = mr_is_null(values, row)               ? MR_NONE
                   : is_number || field->type == MR_BOOL ? field->type
                                                         : MR_TEXT;
    if (type != MR_NONE && (field_is_variable(field) || field->type > 0)) {
        mr_bytes value = mr_value_at(field, values, row);
        buffer_append(text, value.data, value.size);
    } else if (type != MR_NONE) {
        cells_append(&self->cells, (cell_range){field, values, row, 1, &(size_t){0}});
    }
    mr_bytes spelled = is_number ? find_spelling(self, column) : mr_no_value();
    if (spelled.data != NULL &&
        (type == MR_NONE || (type == MR_DOUBLE && reads_as(spelled, mr_double_at(values, row))))) {
        text->size = start;
        buffer_append(text, spelled.data, spelled.size);
    }
    return type;
}

static void deliver_row(table_scan *self, const mr_batch *batch, size_t row)
{
    buffer *text = &self->cells.text;
    text->size = 0;
    for (size_t i = 0; i < self->count; i++) {
        size_t start = text->size;
        self->row[i].type = append_value(self, batch, i, row);
        self->row[i].size = text->size - start;
        buffer_append(text, "", 1);
    }
    if (buffer_check(text, self->task->why)) {
        for (size_t i = 0, start = 0; i < self->count; start += self->row[i++].size + 1) {
            self->row[i].text = text->data + start;
        }
        self->take(self->context, self->row, self->count);
    }
}

static bool deliver_batch(void *context, const input_block *block)
{
    table_scan *self = context;
    const mr_batch *batch = block->batch;
    size_t count = 0;
    uint32_t *kept = array_new(batch->rows, sizeof *kept, self->task->why);
    bool ok = kept != NULL && row_filter_select(self->filter, batch, kept, &count, self->task->why);
    for (size_t row = 0, next = 0; ok && row < batch->rows; row++) {
        if (self->spelled == NULL || ++self->next_spelled == self->spelled->rows) {
            self->spelled = mr_spool_next(self->spellings);
            self->next_spelled = 0;
        }
        if (next < count && kept[next] == row) {
            deliver_row(self, batch, row);
            next++;
        }
        ok = task_check(self->task);
    }
    free(kept);
    return ok;
}

static void scan_table(table_scan *self, const input_selection *selection, note_sink notes)
{
    failure *why = self->task->why;
    table_input *input = self->format.tables;
    self->cells.dialect.separator = '\t';
    self->format.size_limit = input->options.record_limit = self->task->size_limit;
    input->options.memory = self->task->shared->config->memory.total;
    input->finds_lines = true;
    if (table_input_reserve(input, 1, why) && bind_columns(self, selection, notes)) {
        input_table *table = input->tables;
        self->count = table->given.count;
        self->row = array_new(self->count, sizeof *self->row, why);
        self->filter = table->filter;
        table->filter = NULL;
        if (table->read.count > self->count) {
            refuse(why, "--where names an object, not a column");
        } else if (self->row != NULL && read_spellings(self, table)) {
            read_splits(self, (split_request){.take = deliver_batch, .notes = notes}, NULL);
        }
    }
    buffer_free(&self->cells.text);
    buffer_free(&self->cells.escaped);
    free(self->row);
    mr_spool_free(self->spellings);
    row_filter_free(self->filter);
    split_plan_free(self->splits);
    input_list_free(self->files);
}

void mr_farm_scan_inputs(mr_task *task, mr_scan_fn *take, void *context)
{
    const settings *config = task->shared->config;
    if (farm_task_check_plan(task)) {
        table_scan scan = {task, take, context, .format = config->farm_format};
        scan_table(&scan, &config->selection, task_metadata_note_sink(task->metadata));
    }
}

void mr_farm_scan_output(mr_task *task, mr_scan_fn *take, void *context)
{
    const output_spec *output = &task->shared->config->output;
    string_list path = {0};
    table_input input = {.options = {.decimal = '.', .total_row = TOTAL_ROW_KEEP}};
    if (farm_task_check_plan(task) && task->farm->replaces_output &&
        string_list_add(&path, output->path, task->why)) {
        table_scan scan = {task, take, context, .format = {.tables = &input}};
        scan_table(&scan, &(input_selection){.arguments = &path}, NO_NOTES);
    }
    table_input_free(&input);
    string_list_free(&path);
}
