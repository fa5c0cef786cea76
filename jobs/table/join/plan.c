/* Matches the types of the keys, and lays out the result. */
#include "table/join/join.h"

#include <stdio.h>

#include "table/keyed_rows.h"

static bool widens_to(const mr_field *from, const mr_field *to)
{
    if (from->type == to->type) {
        return from->length == to->length;
    }
    return from->length == 0 && to->length == 0 &&
           ((from->type == MR_INT64 && to->type == MR_DOUBLE) ||
            (from->type == MR_DATE && to->type == MR_TIMESTAMP) ||
            (from->type == MR_TEXT && to->type == MR_BYTES));
}

/* `origin` tells why one side is text, unless it is NULL. */
static void refuse_types(mr_job *job, const mr_field *const *fields, const char *origin,
                         size_t text)
{
    static const char *const READ_WHEN_NAMED[] = {"bool", "date", "timestamp", "timestamptz"};
    const mr_field *other = fields[1 - text];
    char advice[2048] = "";
    if (origin != NULL &&
        (other->type == MR_BOOL || other->type == MR_DATE || other->type == MR_TIMESTAMP)) {
        size_t type = other->type == MR_TIMESTAMP ? 2U + other->utc : other->type == MR_DATE;
        snprintf(advice, sizeof advice, ": %s; to read such text as %s, add --types '%s=%s'",
                 origin, describe_type(other), fields[text]->name, READ_WHEN_NAMED[type]);
    } else if (origin != NULL) {
        snprintf(advice, sizeof advice, ": %s; to compare both as text, add --types '%s=text'",
                 origin, other->name);
    }
    mr_job_refuse(job,
                  "cannot join \"%s\", which holds %s on the left, with \"%s\", which holds %s "
                  "on the right%s",
                  fields[LEFT]->name, describe_type(fields[LEFT]), fields[RIGHT]->name,
                  describe_type(fields[RIGHT]), advice);
}

static bool add_key(mr_job *job, join_plan *plan, size_t key)
{
    size_t columns[SIDES];
    const mr_field *fields[SIDES];
    for (size_t side = 0; side < SIDES; side++) {
        const mr_schema *input = mr_job_table_schema(job, side);
        columns[side] = mr_job_find_column(job, side, plan->sides[side].on.names[key]);
        if (columns[side] == SIZE_MAX) {
            return false;
        }
        fields[side] = &input->fields[columns[side]];
    }
    size_t wider = widens_to(fields[RIGHT], fields[LEFT]) ? LEFT : RIGHT;
    if (!widens_to(fields[1 - wider], fields[wider])) {
        size_t text = fields[RIGHT]->type == MR_TEXT ? RIGHT : LEFT;
        const char *origin =
            fields[text]->type == MR_TEXT ? mr_job_column_origin(job, text, columns[text]) : NULL;
        if (origin == NULL || *origin != '\0') {
            refuse_types(job, fields, origin, text);
            return false;
        }
        plan->sides[text].casts[key].is_all_null = true;
        wider = 1 - text;
    }
    for (size_t side = 0; side < SIDES; side++) {
        bool casts = plan->sides[side].casts[key].is_all_null ||
                     (fields[side]->type != fields[wider]->type && fields[side]->type != MR_TEXT);
        plan->sides[side].casts[key].source = columns[side];
        projection_add_key(job, &plan->sides[side].view, *fields[wider],
                           casts ? NO_SOURCE : columns[side], false);
    }
    return !job_has_failed(job);
}

/* The first column of the key that this column of the input is, or NO_SOURCE. */
static size_t find_in_key(const join_side *side, size_t column)
{
    for (size_t key = 0; key < side->on.count; key++) {
        if (side->casts[key].source == column) {
            return key;
        }
    }
    return NO_SOURCE;
}

static void add_left_columns(mr_job *job, join_plan *plan)
{
    const mr_schema *input = mr_job_table_schema(job, LEFT);
    join_side *left = &plan->sides[LEFT];
    for (size_t key = 0; key < left->on.count; key++) {
        size_t column = left->casts[key].source;
        if (find_in_key(left, column) != key) {
            continue;
        }
        if (plan->kind == JOIN_OUTER) {
            mr_field either = left->view.schema.fields[key];
            either.name = input->fields[column].name;
            projection_add(job, &plan->result, either, key);
        } else {
            projection_add(job, &plan->result, input->fields[column],
                           projection_carry(job, &left->view, input, column));
        }
    }
    plan->result_keys = plan->result.schema.count;
    for (size_t column = 0; column < input->count; column++) {
        if (find_in_key(left, column) == NO_SOURCE) {
            mr_field field = input->fields[column];
            field.nullable |= plan->kind == JOIN_OUTER;
            projection_add(job, &plan->result, field,
                           projection_carry(job, &left->view, input, column));
        }
    }
    plan->result_left = plan->result.schema.count;
}

static bool has_column(const mr_schema *schema, const char *name)
{
    return column_number(schema, name) < schema->count;
}

static const char *name_right_column(mr_job *job, join_plan *plan, const char *name)
{
    static const char SUFFIX[] = "_right";
    const mr_schema *input = mr_job_table_schema(job, RIGHT);
    for (bool is_taken = has_column(&plan->result.schema, name); is_taken;) {
        size_t size = strlen(name) + sizeof SUFFIX;
        char *longer = malloc(size);
        if (longer == NULL) {
            mr_job_fail(job, "out of memory");
            break;
        }
        snprintf(longer, size, "%s%s", name, SUFFIX);
        bool added = column_list_add(job, &plan->new_names, longer);
        free(longer);
        name = added ? plan->new_names.names[plan->new_names.count - 1] : name;
        is_taken = added && (has_column(&plan->result.schema, name) || has_column(input, name));
    }
    return name;
}

static void add_right_columns(mr_job *job, join_plan *plan)
{
    const mr_schema *input = mr_job_table_schema(job, RIGHT);
    join_side *right = &plan->sides[RIGHT];
    for (size_t column = 0; column < input->count; column++) {
        if (find_in_key(right, column) == NO_SOURCE) {
            mr_field field = input->fields[column];
            field.name = name_right_column(job, plan, field.name);
            field.nullable |= plan->kind != JOIN_INNER;
            projection_add(job, &plan->result, field,
                           projection_carry(job, &right->view, input, column));
        }
    }
}

bool join_plan_bind(mr_job *job, join_plan *plan)
{
    size_t keys = plan->sides[LEFT].on.count;
    join_plan_unbind(plan);
    for (size_t side = 0; side < SIDES; side++) {
        plan->sides[side].casts = calloc(keys, sizeof(key_cast));
        if (plan->sides[side].casts == NULL) {
            mr_job_fail(job, "out of memory");
            return false;
        }
    }
    for (size_t key = 0; key < keys; key++) {
        if (!add_key(job, plan, key)) {
            return false;
        }
    }
    add_left_columns(job, plan);
    if (!join_only_filters(plan->kind)) {
        add_right_columns(job, plan);
    }
    return !job_has_failed(job);
}

void join_plan_unbind(join_plan *plan)
{
    if (plan->method != NULL) {
        plan->free_method(plan->method);
        plan->method = NULL;
    }
    for (join_side *side = plan->sides; side < plan->sides + SIDES; side++) {
        for (size_t key = 0; side->casts != NULL && key < side->on.count; key++) {
            free(side->casts[key].values.data);
        }
        free(side->casts);
        side->casts = NULL;
        projection_free(&side->view);
    }
    projection_free(&plan->result);
    column_list_free(&plan->new_names);
}

const mr_batch *join_view(mr_task *task, join_side *side, const mr_batch *input)
{
    for (size_t key = 0; key < side->on.count; key++) {
        if (side->view.sources[key] != NO_SOURCE) {
            continue;
        }
        const mr_column *from = &input->columns[side->casts[key].source];
        const mr_field *field = &side->view.schema.fields[key];
        size_t size = (input->rows + 1) * field_bytes(field);
        void *values = job_buffer_reserve(task, &side->casts[key].values, size);
        if (values == NULL) {
            return NULL;
        }
        memset(values, 0, size);
        for (size_t row = 0; row < input->rows && !side->casts[key].is_all_null; row++) {
            if (field->type == MR_DOUBLE) {
                ((double *)values)[row] = (double)mr_int_at(from, row);
            } else {
                ((uint64_t *)values)[row] = (uint64_t)mr_date_at(from, row) * MICROSECONDS_PER_DAY;
            }
        }
        side->view.columns[key] = (mr_column){from->validity, values, values};
    }
    return projection_apply(&side->view, input);
}
