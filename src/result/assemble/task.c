/* One task of an assembly, on any rank. */
#include "result/assemble/formats.h"

#include <stdlib.h>

#include "base/array.h"

static bool run_piece(assembly_plan *plan, const assembly_task *task, const char *path,
                      buffer *answer, failure *why)
{
    size_t held = plan->loaded.size + plan->part_count * sizeof *plan->parts + plan->measures.size +
                  measured_columns(plan) * PIECE_COLUMN_MEMORY;
    result_schema schema = plan->parts->schema;
    if (plan->surveys.count > 0 && !survey_slice_parts(plan, task->number, why)) {
        return false;
    }
    shared_file file = {0};
    piece_request piece = {plan,
                           task,
                           {plan->parts, plan->part_count, schema,
                            task->memory - min_u64(held, task->memory / 2), task->scratch,
                            task->stop},
                           &file,
                           answer};
    if (plan->kind == STEP_RENDER) {
        return text_render_piece(&piece, path, why);
    }
    if (shared_file_open(&file, plan->file, path, why)) {
        assembly_format_of(plan)->write_piece(&piece, why);
    }
    return shared_file_close(&file, why);
}

bool assembly_run_task(const assembly_task *task, buffer *answer, failure *why)
{
    assembly_plan plan = {0};
    char *path = assembly_path(task->staging_path, "attempt", task->attempt, why);
    bool ok =
        path != NULL && interrupt_check(task->stop, why) && assembly_plan_load(&plan, task, why);
    if (ok && plan.kind == STEP_SURVEY) {
        ok = survey_run(&plan, task, path, answer, why);
    } else if (ok && plan.kind == STEP_COMPLETE) {
        ok = shared_file_complete(plan.file, &plan.logs,
                                  assembly_format_of(&plan)->count_sums(&plan), answer, why);
    } else if (ok) {
        ok = run_piece(&plan, task, path, answer, why);
    }
    assembly_plan_free(&plan);
    free(path);
    return ok;
}
