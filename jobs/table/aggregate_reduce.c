/* Distinct counts and quantiles, in one pass over each group's sorted values; and the one row of a
 * job without --by. */
#include "table/aggregate.h"

#include <math.h>
#include <stdlib.h>

#include "table/projection.h"

/* One item, in the group at hand. */
typedef struct tally {
    int64_t count; /* of all the values */
    int64_t passed;
    int64_t distinct;
    double place; /* of the quantile among the values, from 0 */
    long double below;
    long double above;
} tally;

typedef struct partition {
    mr_builder *rows;
    bool has_group;
    tally tallies[];
} partition;

void agg_begin_partition(mr_task *task)
{
    const agg_plan *plan = mr_state(task);
    partition *self = calloc(1, sizeof *self + plan->query.count * sizeof(tally));
    if (self == NULL) {
        mr_fail(task, "out of memory");
        return;
    }
    self->rows = mr_builder_new(&plan->result);
    mr_set_local(task, self);
}

static void add_quantile(mr_builder *rows, size_t column, mr_type type, const tally *seen)
{
    long double share = seen->place - floor(seen->place);
    long double value =
        seen->below == seen->above ? seen->below : seen->below * (1 - share) + seen->above * share;
    if (seen->count == 0) {
        mr_builder_add(rows, column, mr_no_value());
    } else if (type == MR_TIMESTAMP) {
        int64_t time = llroundl(value);
        mr_builder_add(rows, column, mr_bytes_of(&time, sizeof time));
    } else {
        double number = isnan(value) ? NAN : (double)value;
        mr_builder_add(rows, column, mr_bytes_of(&number, sizeof number));
    }
}

static void end_group(mr_task *task, const agg_plan *plan, partition *self)
{
    for (size_t i = 0; i < plan->query.count; i++) {
        size_t column = plan->query.by_count + i;
        const tally *seen = &self->tallies[i];
        if (plan->query.items[i].function->method == BY_COUNTING_DISTINCT) {
            mr_builder_add(self->rows, column, mr_bytes_of(&seen->distinct, sizeof(int64_t)));
        } else if (plan->query.items[i].function->method == BY_QUANTILE) {
            add_quantile(self->rows, column, plan->result.fields[column].type, seen);
        }
    }
    if (mr_builder_is_full(self->rows)) {
        mr_emit_batch(task, mr_builder_take(self->rows));
    }
}

static mr_bytes value_at(const mr_batch *batch, size_t column, size_t row)
{
    return mr_value_at(&batch->schema->fields[column], &batch->columns[column], row);
}

static void begin_group(const agg_plan *plan, partition *self, const mr_batch *batch, size_t row)
{
    const agg_query *query = &plan->query;
    self->has_group = true;
    for (size_t i = 0; i < query->by_count; i++) {
        mr_builder_add(self->rows, i, value_at(batch, i, row));
    }
    for (size_t i = 0; i < query->count; i++) {
        mr_bytes value = value_at(batch, batch->schema->key_count + i, row);
        if (plan->tags[i] == 0) {
            mr_builder_add(self->rows, query->by_count + i, value);
        } else {
            int64_t count = mr_as_int(value);
            self->tallies[i] =
                (tally){.count = count, .place = (double)(count - 1) * query->items[i].fraction};
        }
    }
}

static long double number_at(const mr_batch *batch, size_t column, size_t row)
{
    const mr_column *values = &batch->columns[column];
    switch (batch->schema->fields[column].type) {
    case MR_DOUBLE:
        return mr_double_at(values, row);
    case MR_DATE:
        return (long double)mr_date_at(values, row) * MICROSECONDS_PER_DAY;
    default:
        return (long double)mr_int_at(values, row);
    }
}

static void pass_value(const agg_plan *plan, partition *self, const mr_batch *batch, size_t row,
                       size_t tag)
{
    size_t column = plan->query.by_count + tag;
    int64_t occurrences = mr_int_at(&batch->columns[batch->schema->count - 1], row);
    for (size_t i = 0; i < plan->query.count; i++) {
        tally *seen = &self->tallies[i];
        if (plan->tags[i] != tag) {
            continue;
        }
        double first = (double)seen->passed;
        seen->passed += occurrences;
        seen->distinct++;
        /* The last values to get here are those on either side of the place. */
        if (plan->query.items[i].function->method == BY_QUANTILE && first < seen->place + 1 &&
            (double)seen->passed > seen->place - 1) {
            seen->above = number_at(batch, column, row);
            seen->below = first <= seen->place ? seen->above : seen->below;
        }
    }
}

void agg_reduce(mr_task *task, const mr_batch *batch, const bool *starts_group)
{
    (void)starts_group; /* the tag tells, also without --by */
    const agg_plan *plan = mr_state(task);
    partition *self = mr_local(task);
    const mr_column *tags = &batch->columns[plan->query.by_count];
    for (size_t row = 0; row < batch->rows; row++) {
        size_t tag = plan->sorted_count > 0 ? (size_t)mr_int_at(tags, row) : 0;
        if (tag == 0) {
            if (self->has_group) {
                end_group(task, plan, self);
            }
            begin_group(plan, self, batch, row);
        } else if (!mr_is_null(tags + tag, row)) {
            pass_value(plan, self, batch, row, tag);
        }
    }
}

static void begin_empty_group(const agg_plan *plan, partition *self)
{
    const int64_t zero = 0;
    self->has_group = true;
    for (size_t i = 0; i < plan->query.count; i++) {
        if (plan->tags[i] == 0) {
            bool counts = plan->query.items[i].function->state == MR_COUNT;
            mr_builder_add(self->rows, i, counts ? mr_bytes_of(&zero, sizeof zero) : mr_no_value());
        }
    }
}

void agg_end_partition(mr_task *task)
{
    const agg_plan *plan = mr_state(task);
    partition *self = mr_local(task);
    if (self == NULL) {
        return;
    }
    if (!self->has_group && plan->query.by_count == 0 && mr_task_number(task) == 0) {
        begin_empty_group(plan, self);
    }
    if (self->has_group) {
        end_group(task, plan, self);
        mr_emit_batch(task, mr_builder_take(self->rows));
    }
    mr_builder_free(self->rows);
    free(self);
}
