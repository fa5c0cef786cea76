#include "input/table/table_delivery.h"

#include <stdlib.h>

table_request table_request_for(const file_context *context)
{
    const input_table *table = table_of(context);
    bool is_guess = context->format->tables->is_guess && context->to.request->survey == NULL;
    return (table_request){
        .options = &table->options,
        .range = {context->range.start, context->range.end, context->parser_state},
        .schema = &table->read,
        .all_columns = table->reads_all,
        .guess = is_guess ? &table->evidence : NULL,
        .known = &table->evidence,
        .notes = context->notes,
        .is_sample = context->sample_blocks > 0,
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
        .one_row = request->single_records ? mr_builder_new(&table->given) : NULL,
    };
    return self->columns != NULL &&
           (self->one_row != NULL || !request->single_records || fail_memory(why));
}

void table_delivery_close(table_delivery *self)
{
    free(self->columns);
    mr_builder_free(self->one_row);
}

static bool deliver_batch(delivery *to, const mr_batch *batch, uint64_t offset)
{
    to->batch = batch;
    to->end = offset + 1;
    return deliver(to, mr_string(""), MR_ONE_RECORD, offset);
}

static uint64_t offset_of(const table_rows *rows, size_t row)
{
    return rows->offset + (rows->starts != NULL ? rows->starts[row] : row);
}

static bool deliver_singly(table_delivery *self, const mr_batch *batch, const table_rows *rows,
                           failure *why)
{
    bool more = true;
    for (uint32_t row = 0; more && row < batch->rows; row++) {
        for (size_t i = 0; i < batch->schema->count; i++) {
            mr_builder_gather(self->one_row, i, &batch->columns[i], &row, 1);
        }
        const mr_batch *taken = mr_builder_take(self->one_row);
        more = (taken != NULL || fail_memory(why)) &&
               deliver_batch(&self->context->to, &(mr_batch){batch->schema, taken->columns, 1},
                             offset_of(rows, row));
    }
    return more;
}

bool table_deliver(void *context, const table_rows *rows, failure *why)
{
    table_delivery *self = context;
    const input_table *table = table_of(self->context);
    if (self->is_dry || rows->batch->rows == 0) {
        return split_request_check(self->context->to.request, why);
    }
    for (size_t i = 0; i < table->given.count; i++) {
        self->columns[i] = rows->batch->columns[table->sources[i]];
    }
    mr_batch batch = {&table->given, self->columns, rows->batch->rows};
    uint64_t bytes = rows->starts != NULL ? rows->starts[batch.rows - 1] - rows->starts[0]
                                          : batch.rows * table->read.count * sizeof(int64_t);
    self->context->to.batch_bytes = self->one_row != NULL ? bytes / batch.rows : bytes;
    return self->one_row != NULL ? deliver_singly(self, &batch, rows, why)
                                 : deliver_batch(&self->context->to, &batch, offset_of(rows, 0));
}
