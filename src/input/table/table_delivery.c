#include "input/table/table_delivery.h"

#include <stdlib.h>

table_request table_request_for(const file_context *context)
{
    const input_table *table = table_of(context);
    bool is_guess = context->format->tables->is_guess && context->to.request->prescan == NULL;
    return (table_request){
        .options = &table->options,
        .range = {context->range.start, context->range.end, context->parser_state},
        .schema = &table->read,
        .all_columns = table->reads_all,
        .guess = is_guess ? &table->evidence : NULL,
        .known = &table->evidence,
        .notes = context->notes,
        .is_sample = context->sample_blocks > 0,
        .scratch_folder = context->to.request->spill_folder,
    };
}

void table_note_missing(const file_context *context, const table_evidence *in_file)
{
    table_request request = table_request_for(context);
    for (size_t i = 0; i < request.schema->count && in_file->count > 0; i++) {
        const char *name = request.schema->fields[i].name;
        if (table_find_column(&request, &in_file->names, name) == NAME_ABSENT) {
            note(context->notes, NOTE_WARNING, "missing column",
                 "a column that a file lacks is null in its rows, such as '%s' in %s", name,
                 context->to.path);
            return;
        }
    }
}

bool table_delivery_open(table_delivery *self, file_context *context, bool is_dry, failure *why)
{
    const input_table *table = table_of(context);
    const split_request *request = context->to.request;
    *self = (table_delivery){
        .context = context,
        .is_dry = is_dry || (table->is_broadcast && !request->takes_broadcast),
        .columns = array_new(table->given.count, sizeof *self->columns, why),
        .is_counted = !is_dry && request->rows_read != NULL,
        .chosen = mr_builder_new(&table->given),
    };
    return self->columns != NULL && (self->chosen != NULL || fail_memory(why));
}

void table_delivery_close(table_delivery *self)
{
    free(self->columns);
    mr_builder_free(self->chosen);
    buffer_free(&self->kept);
    buffer_free(&self->lines);
}

/* `kept` is in order, so it needs no copy if it has every row. */
static bool deliver_rows_at(table_delivery *self, const table_rows *rows, const uint32_t *kept,
                            size_t count, failure *why)
{
    delivery *to = &self->context->to;
    mr_batch batch = {&table_of(self->context)->given, self->columns, count};
    if (count < rows->batch->rows) {
        for (size_t i = 0; i < batch.schema->count; i++) {
            mr_builder_gather(self->chosen, i, &self->columns[i], kept, count);
        }
        const mr_batch *taken = mr_builder_take(self->chosen);
        if (taken == NULL) {
            return fail_memory(why);
        }
        batch.columns = taken->columns;
    }
    uint64_t offset = table_row_offset(rows, kept[0]);
    to->batch = &batch;
    to->end = offset + 1;
    bool more = deliver(to, mr_string(""), MR_ONE_RECORD, offset);
    to->batch = NULL;
    return more;
}

/* Lists the rows that pass --where. */
static const uint32_t *select_rows(table_delivery *self, const mr_batch *batch, size_t *count,
                                   failure *why)
{
    row_filter *filter = table_of(self->context)->filter;
    const split_request *request = self->context->to.request;
    uint32_t *kept = (uint32_t *)(void *)buffer_reserve(&self->kept, batch->rows * sizeof *kept);
    if (!buffer_check(&self->kept, why) || !row_filter_select(filter, batch, kept, count, why)) {
        return NULL;
    }
    if (self->is_counted) {
        *request->rows_read += batch->rows;
        *request->rows_after_where += *count;
    }
    return kept;
}

bool table_deliver_record(void *context, mr_bytes text, uint64_t offset, bool is_header)
{
    table_delivery *self = context;
    delivery *to = &self->context->to;
    if (self->is_dry) {
        return true;
    }
    if (is_header) {
        input_block block = {.bytes = text, .path = to->path, .offset = offset, .is_head = true};
        to->finished = to->cancelled = !to->request->take(to->request->context, &block);
        return !to->finished;
    }
    if (self->is_counted) {
        ++*to->request->rows_read;
        ++*to->request->rows_after_where;
    }
    to->end = offset + 1;
    return deliver(to, text, MR_ONE_RECORD, offset);
}

bool table_deliver(void *context, const table_rows *rows, failure *why)
{
    table_delivery *self = context;
    const input_table *table = table_of(self->context);
    delivery *to = &self->context->to;
    size_t all = rows->batch->rows;
    size_t count = 0;
    const uint32_t *kept = all > 0 ? select_rows(self, rows->batch, &count, why) : NULL;
    if (kept == NULL || self->is_dry) {
        return !failure_is_set(why) && split_request_check(to->request, why);
    }
    for (size_t i = 0; i < table->given.count; i++) {
        self->columns[i] = rows->batch->columns[table->sources[i]];
    }
    if (table->options.text_column != NULL) {
        return table_deliver_text(self, rows, kept, count, why);
    }
    uint64_t bytes = rows->starts != NULL ? rows->starts[all - 1] - rows->starts[0]
                                          : all * table->read.count * sizeof(int64_t);
    size_t step = to->request->single_records ? 1 : count;
    to->batch_bytes = to->request->single_records ? bytes / all : bytes;
    bool more = split_request_check(to->request, why);
    for (size_t first = 0; more && first < count; first += step) {
        more = deliver_rows_at(self, rows, kept + first, step, why);
    }
    return more;
}
