#include "table/keyed_rows.h"

void keyed_rows_free(keyed_rows *rows)
{
    projection_free(&rows->shuffled);
    projection_free(&rows->restored);
}

size_t projection_carry(mr_job *job, projection *view, const mr_schema *input, size_t column)
{
    /* A key does not keep the sign of a zero. */
    for (size_t i = 0; i < view->schema.key_count && input->fields[column].type != MR_DOUBLE; i++) {
        if (view->sources[i] == column) {
            return i;
        }
    }
    projection_add(job, view, input->fields[column], column);
    return view->schema.count - 1;
}

void keyed_rows_declare(mr_job *job, keyed_rows *rows, const mr_schema *input)
{
    for (size_t i = 0; i < input->count; i++) {
        projection_add(job, &rows->restored, input->fields[i],
                       projection_carry(job, &rows->shuffled, input, i));
    }
    mr_job_set_schema(job, &rows->shuffled.schema);
    mr_job_set_result_schema(job, &rows->restored.schema);
}
