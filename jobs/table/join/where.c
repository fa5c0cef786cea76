/* --where names a column of the result, but is tested on the side that the column comes from. */
#include "table/join/join.h"

#include <stdio.h>
#include <strings.h>

#include "table/keyed_rows.h"

/* Letter case matters only where it has to. Returns the count if there is no such column. */
static size_t find_name(const mr_schema *schema, const char *name)
{
    size_t found = column_number(schema, name);
    size_t similar = 0;
    for (size_t i = 0, count = schema->count, exact = found; exact == count && i < count; i++) {
        if (strcasecmp(schema->fields[i].name, name) == 0) {
            found = similar++ == 0 ? i : count;
        }
    }
    return found;
}

/* The first column of the key that has this name on a side, or the number of them. */
static size_t find_key(const mr_job *job, const join_plan *plan, size_t side, const char *name)
{
    const mr_field *fields = mr_job_table_schema(job, side)->fields;
    const join_side *keyed = &plan->sides[side];
    size_t key = 0;
    while (key < keyed->on.count && strcmp(fields[keyed->casts[key].source].name, name) != 0) {
        key++;
    }
    return key;
}

/* The name in the right table of a column of the result. */
static const char *right_name(const mr_job *job, const join_plan *plan, size_t column)
{
    const mr_field *field = mr_job_table_schema(job, RIGHT)->fields;
    for (size_t next = plan->result_left;; field++) {
        if (find_key(job, plan, RIGHT, field->name) == plan->sides[RIGHT].on.count &&
            next++ == column) {
            return field->name;
        }
    }
}

/* A row of the other side that then matches nothing would have a null here, and so be rejected. */
static void apply_to_side(mr_job *job, join_plan *plan, size_t index, size_t side, const char *name)
{
    bool accepts_null;
    const char *typed = mr_job_where_column(job, index, &accepts_null);
    if (accepts_null && (plan->kind == JOIN_OUTER || (plan->kind == JOIN_LEFT && side == RIGHT))) {
        mr_job_refuse(job,
                      "--where '%s is null' would also hold for rows that match nothing, which "
                      "join cannot test; use --how anti, or select from the result",
                      typed);
    }
    mr_job_apply_where(job, index, side, name);
    plan->drops_unmatched[1 - side] |= !accepts_null;
}

static void refuse_unknown(mr_job *job, const join_plan *plan, const char *name)
{
    char known[2048] = "";
    const mr_schema *result = &plan->result.schema;
    for (size_t i = 0, used = 0; i < result->count && used < sizeof known; i++) {
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i > 0 ? ", " : "",
                                 result->fields[i].name);
    }
    mr_job_refuse(job, "--where: the result has no column '%s'; its columns are %s", name, known);
}

bool join_apply_where(mr_job *job, join_plan *plan)
{
    const mr_schema *result = &plan->result.schema;
    const mr_schema *right = mr_job_table_schema(job, RIGHT);
    plan->drops_unmatched[LEFT] = plan->drops_unmatched[RIGHT] = false;
    const char *name;
    for (size_t i = 0; (name = mr_job_where_column(job, i, &(bool){0})) != NULL; i++) {
        size_t column = find_name(result, name);
        if (column < plan->result_keys && plan->kind == JOIN_OUTER) {
            size_t key = find_key(job, plan, LEFT, result->fields[column].name);
            mr_job_apply_where(job, i, LEFT, result->fields[column].name);
            mr_job_apply_where(job, i, RIGHT, plan->sides[RIGHT].on.names[key]);
        } else if (column < plan->result_left) {
            apply_to_side(job, plan, i, LEFT, result->fields[column].name);
        } else if (column < result->count) {
            apply_to_side(job, plan, i, RIGHT, right_name(job, plan, column));
        } else if (!join_only_filters(plan->kind) && find_name(right, name) < right->count) {
            apply_to_side(job, plan, i, RIGHT, name);
        } else {
            refuse_unknown(job, plan, name);
        }
    }
    return !job_has_failed(job);
}
