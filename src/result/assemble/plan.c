#include "result/assemble/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"

char *assembly_path(const char *staging_path, const char *kind, uint32_t number, failure *why)
{
    return string_format(why, "%s/" ASSEMBLY_FOLDER "/%s-%" PRIu32, staging_path, kind, number);
}

void measure_add(column_measure *total, const column_measure *more)
{
    total->rows += more->rows;
    total->nulls += more->nulls;
    total->text += more->text;
    total->short_heap += more->short_heap;
    total->long_heap += more->long_heap;
    total->largest = max_u64(total->largest, more->largest);
}

static void put_list(buffer *out, const string_list *list)
{
    buffer_put_u64(out, list->count);
    for (size_t i = 0; i < list->count; i++) {
        buffer_put_string(out, list->items[i]);
    }
}

bool assembly_plan_save(const assembly_plan *plan, const char *path, failure *why)
{
    buffer out = {0};
    buffer_put_u64(&out, plan->kind);
    buffer_put_u64(&out, plan->whole.schema.order);
    buffer_put_u64(&out, plan->whole.stored.format);
    buffer_put_u64(&out, plan->whole.stored.layout);
    buffer_put_u64(&out, plan->part_count);
    for (size_t i = 0; i < plan->part_count; i++) {
        buffer_put_string(&out, plan->parts[i].path);
        part_summary_encode(&plan->parts[i].summary, &out);
    }
    buffer_put_u64(&out, plan->pieces);
    for (uint32_t i = 0; i < plan->pieces; i++) {
        piece_start start = plan->starts != NULL ? plan->starts[i] : (piece_start){0};
        buffer_put_bytes(&out, start.key.data != NULL ? start.key : mr_string(""));
        buffer_put_u64(&out, start.part);
        buffer_put_u64(&out, start.row);
    }
    buffer_put_bytes(&out, buffer_bytes(&plan->measures));
    buffer_put_bytes(&out, buffer_bytes(&plan->addresses));
    buffer_put_string(&out, plan->file != NULL ? plan->file : "");
    put_list(&out, &plan->surveys);
    put_list(&out, &plan->logs);
    bool ok = buffer_check(&out, why) && file_replace(path, buffer_bytes(&out), false, why);
    buffer_free(&out);
    return ok;
}

static bool read_list(cursor *in, string_list *list, failure *why)
{
    bool ok = true;
    for (size_t count = cursor_count(in); ok && count > 0; count--) {
        ok = string_list_add(list, cursor_string(in), why);
    }
    return ok;
}

/* The copy is aligned. */
static bool read_array(cursor *in, buffer *array, failure *why)
{
    mr_bytes bytes = cursor_bytes(in);
    buffer_append(array, bytes.data, bytes.size);
    return buffer_check(array, why);
}

static bool read_parts(cursor *in, assembly_plan *plan, const output_spec *output, failure *why)
{
    plan->part_count = cursor_count(in);
    plan->parts = array_new(plan->part_count, sizeof *plan->parts, why);
    for (size_t i = 0; plan->parts != NULL && i < plan->part_count; i++) {
        finished_part part = {.path = (char *)cursor_string(in)};
        part_summary_decode(in, &part.summary);
        plan->parts[i] = commit_part_file(output, &plan->whole, &part);
    }
    return plan->parts != NULL;
}

static bool read_starts(cursor *in, assembly_plan *plan, failure *why)
{
    plan->pieces = (uint32_t)cursor_count(in);
    plan->starts = array_new(plan->pieces, sizeof *plan->starts, why);
    for (uint32_t i = 0; plan->starts != NULL && i < plan->pieces; i++) {
        plan->starts[i].key = cursor_bytes(in);
        plan->starts[i].part = cursor_u64(in);
        plan->starts[i].row = cursor_u64(in);
    }
    return plan->starts != NULL;
}

bool assembly_plan_load(assembly_plan *plan, const assembly_task *task, failure *why)
{
    char *path = assembly_path(task->staging_path, "plan", task->step, why);
    bool ok = path != NULL && file_load(path, &plan->loaded, why);
    free(path);
    cursor in = cursor_over(buffer_bytes(&plan->loaded));
    plan->kind = (step_kind)cursor_u32(&in);
    plan->arrays = task->arrays;
    plan->whole = (result_form){task->schema, part_storage(task->output, PART_FINAL)};
    plan->whole.schema.order = (result_order)cursor_u32(&in);
    plan->whole.stored.format = (output_format)cursor_u32(&in);
    plan->whole.stored.layout = (output_layout)cursor_u32(&in);
    return ok && read_parts(&in, plan, task->output, why) && read_starts(&in, plan, why) &&
           read_array(&in, &plan->measures, why) && read_array(&in, &plan->addresses, why) &&
           (plan->file = string_copy(cursor_string(&in), why)) != NULL &&
           read_list(&in, &plan->surveys, why) && read_list(&in, &plan->logs, why) &&
           cursor_check(&in, "the plan of the result's file", why);
}

void assembly_plan_free(assembly_plan *plan)
{
    free(plan->parts);
    free(plan->starts);
    buffer_free(&plan->measures);
    buffer_free(&plan->addresses);
    free(plan->file);
    string_list_free(&plan->surveys);
    string_list_free(&plan->logs);
    buffer_free(&plan->kept);
    buffer_free(&plan->flags);
    buffer_free(&plan->loaded);
}
