/* Joins two tables on equal keys: the options, and the choice between the two ways to do it. */
#include "table/join/join.h"

#include "jobs.h"
#include "setup.h"

enum {
    /* A table that takes more once it is indexed may have its broadcast cancelled. */
    MEMORY_PER_FILE_BYTE = 4,
    /* Every rank reads a broadcast table. That pays if it is tiny, or far smaller than the other.
     * The limit is low so that the usual --memory has no say in the order of the rows. */
    TINY_TABLE_BYTES = 1 << 20,
    MOST_BROADCAST_BYTES = 16 << 20,
    LEAST_SIZE_RATIO = 4
};

static void join_plan_free(void *state)
{
    join_plan *plan = state;
    join_plan_unbind(plan);
    column_list_free(&plan->sides[LEFT].on);
    column_list_free(&plan->sides[RIGHT].on);
    free(plan);
}

static bool should_broadcast(const mr_job *job, join_kind kind, size_t side)
{
    uint64_t bytes = mr_job_table_bytes(job, side);
    return !job_has_option(job, "no-broadcast") &&
           (kind == JOIN_INNER || (side == RIGHT && kind != JOIN_OUTER)) &&
           bytes <= MOST_BROADCAST_BYTES &&
           bytes <= mr_job_spare_memory(job) / MEMORY_PER_FILE_BYTE &&
           (bytes <= TINY_TABLE_BYTES ||
            bytes <= mr_job_table_bytes(job, 1 - side) / LEAST_SIZE_RATIO);
}

static void bind(mr_job *job)
{
    join_plan *plan = mr_job_state(job);
    if (!join_plan_bind(job, plan) || !join_apply_where(job, plan)) {
        return;
    }
    size_t side = should_broadcast(job, plan->kind, RIGHT) ? RIGHT : LEFT;
    if (should_broadcast(job, plan->kind, side) && mr_job_broadcast_table(job, side)) {
        broadcast_join_bind(job, plan, side);
    } else {
        merge_join_bind(job, plan);
    }
}

static bool read_key(mr_job *job, join_plan *plan, const char **text)
{
    column_list *left = &plan->sides[LEFT].on;
    column_list *right = &plan->sides[RIGHT].on;
    if (!column_list_read(job, left, "on", text, ",=")) {
        return false;
    }
    if (**text != '=') {
        return column_list_add(job, right, left->names[left->count - 1]);
    }
    ++*text;
    return column_list_read(job, right, "on", text, ",");
}

static join_kind read_kind(mr_job *job)
{
    static const char *const NAMES[] = {"inner", "left", "outer", "semi", "anti"};
    const char *how = mr_job_option(job, "how");
    for (size_t kind = 0; kind < sizeof NAMES / sizeof *NAMES; kind++) {
        if (how == NULL || strcmp(how, NAMES[kind]) == 0) {
            return (join_kind)kind;
        }
    }
    mr_job_refuse(job, "--how takes inner, left, outer, semi or anti, not '%s'%s", how,
                  strcmp(how, "right") == 0 ? "; swap the tables and use left" : "");
    return JOIN_INNER;
}

static void setup(mr_job *job)
{
    join_plan *plan = job_new_state(job, sizeof *plan, join_plan_free);
    if (plan == NULL) {
        return;
    }
    if (!job_has_option(job, "on")) {
        mr_job_refuse(job, "join needs --on COLUMNS, such as --on id or --on customer=id");
    }
    const char *text;
    for (size_t i = 0; (text = mr_job_option_at(job, "on", i)) != NULL; i++) {
        while (read_key(job, plan, &text) && *text++ != '\0') {
        }
    }
    plan->kind = read_kind(job);
    if (join_only_filters(plan->kind)) {
        mr_job_use_columns(job, RIGHT, plan->sides[RIGHT].on.names, plan->sides[RIGHT].on.count);
    }
}

/* Bind sets the real one. */
static void map_nothing(mr_task *task, const mr_batch *batch)
{
    (void)task, (void)batch;
}

mr_job *join_job(void)
{
    mr_job *job = mr_job_new("join");
    mr_job_set_help(job, "Join two tables, LEFT and RIGHT, where their keys are equal.",
                    "millrace join --on id orders.csv customers.csv\n"
                    "millrace join --ranks 4 --on customer=id --how left orders 'crm/*.jsonl' "
                    "-o all.csv");
    mr_job_add_option(job, "on", 0, "COLUMNS", "The key; a=b pairs LEFT's a with RIGHT's b");
    mr_job_add_option(job, "how", 0, "KIND", "inner (default), left, outer, semi or anti");
    mr_job_add_option(job, "no-broadcast", 0, NULL, "Shuffle both tables, even if one is small");
    mr_job_add_table_options(job);
    mr_job_set_table_count(job, SIDES);
    mr_job_set_setup(job, setup);
    mr_job_set_bind(job, bind);
    mr_job_set_batch_map(job, map_nothing);
    return job;
}
