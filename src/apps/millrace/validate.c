/* millrace validate: reads a whole result to check it. */
#include <inttypes.h>

#include "apps/millrace/commands.h"
#include "base/notes.h"
#include "result/read/reader.h"

/* Names every bad part, not just the first. */
static bool check_parts(const result *opened, const char *path, failure *why)
{
    size_t count = result_part_count(opened);
    size_t bad = 0;
    if (count == 1) {
        return result_verify_part(opened, 0, why);
    }
    for (size_t i = 0; i < count; i++) {
        failure fault = {0};
        if (!result_verify_part(opened, i, &fault)) {
            say("%s", fault.message);
            bad++;
        }
    }
    return bad == 0 || fail(why, "%s is not valid: %zu of its %zu parts failed", path, bad, count);
}

static bool run(const options *given, failure *why)
{
    const char *path = tool_only_operand(given, "result", why);
    result *opened = path != NULL ? result_open(path, why) : NULL;
    bool ok = opened != NULL && check_parts(opened, path, why);
    if (ok) {
        uint64_t rows = result_row_count(opened);
        size_t parts = result_part_count(opened);
        printf("ok: %" PRIu64 " row%s in %zu part%s, in %s order, with matching checksums\n", rows,
               rows == 1 ? "" : "s", parts, parts == 1 ? "" : "s",
               order_names[result_get_schema(opened).order]);
    }
    result_close(opened);
    return ok;
}

const tool_spec VALIDATE_TOOL = {
    .usage = "validate RESULT",
    .summary = "Check a result's parts, order and checksums. The exit status is 1 if it is "
               "damaged.",
    .examples = "  millrace validate sorted && rm unsorted.txt\n",
    .run = run,
};
