/* The functions of millrace/tables.h by which a task reads. */
#include "task/task.h"

size_t mr_table_number(const mr_task *task)
{
    return task->block != NULL ? task->block->table : 0;
}

typedef struct table_reading {
    mr_task *task;
    mr_batch_fn *take;
} table_reading;

static bool take_block(void *context, const input_block *block)
{
    table_reading *reading = context;
    mr_task *task = reading->task;
    const input_block *mapped = task->block;
    task->block = block;
    reading->take(task, block->batch);
    task->block = mapped;
    return task_check(task);
}

void mr_cancel_broadcast(mr_task *task)
{
    refuse(task->why, BROADCAST_CANCELLED);
}

void mr_read_table(mr_task *task, size_t table, mr_batch_fn *take)
{
    const table_input *input = &task->job->root->tables;
    if (table >= input->count || !input->tables[table].is_broadcast) {
        fail(task->why, "mr_read_table needs a table that bind has broadcast");
    }
    if (!task_check(task)) {
        return;
    }
    /* The map tasks of the table's own splits tell what is left out. */
    split_request request = {.split = buffer_bytes(&input->tables[table].whole),
                             .take = take_block,
                             .context = &(table_reading){task, take},
                             .cancelled = task->cancelled,
                             .takes_broadcast = true};
    split_reader *reader = split_reader_new(&task->shared->config->format, task->why);
    if (reader != NULL) {
        split_reader_read(reader, &request, task->why);
    }
    split_reader_free(reader);
}
