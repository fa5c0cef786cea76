/* millrace cat: prints the rows of a result. */
#include "apps/millrace/commands.h"
#include "apps/millrace/top_rows.h"
#include "base/array.h"
#include "job/machine.h"
#include "result/write/text_writer.h"

static bool print_all(const result *opened, size_t memory, output_format format, failure *why)
{
    result_schema schema = result_get_schema(opened);
    merge *rows = result_read_all(opened, memory, NULL, why);
    bool ok = rows != NULL && text_write_all(rows, &schema, format, NULL, why);
    merge_close(rows);
    return ok;
}

static bool run(const options *given, failure *why)
{
    int64_t top = -1;
    int64_t memory = 256 * MIB;
    int choice = 0;
    if (!options_get_int(given, "top", 0, INT64_MAX, &top, why) ||
        !options_get_int(given, "memory", LEAST_MEMORY, INT64_MAX, &memory, why) ||
        !options_get_choice(given, "format", format_names + FORMAT_TEXT, &choice, why)) {
        return false;
    }
    output_format format = (output_format)(FORMAT_TEXT + choice);
    const char *path = tool_only_operand(given, "result", why);
    result *opened = path != NULL ? result_open(path, why) : NULL;
    bool ok = opened != NULL && (top >= 0 ? top_rows_print(opened, (uint64_t)top, format, why)
                                          : print_all(opened, (size_t)memory, format, why));
    result_close(opened);
    return ok;
}

static const option_spec OPTIONS[] = {
    {"top", 0, "N", "Only the N rows with the largest values, largest first"},
    {"format", 0, "FORMAT", "text (the default) or jsonl"},
    {"memory", 0, "SIZE", "For merging parts (256M); beyond it, $TMPDIR is used"},
};

const tool_spec CAT_TOOL = {
    .usage = "cat [OPTION]... RESULT",
    .summary = "Print a result's rows as KEY<tab>VALUE lines, in key order if it has one.",
    .examples = "  millrace cat counts.h5 | less\n"
                "  millrace cat --top 10 counts\n"
                "  millrace cat --format jsonl counts > counts.jsonl\n",
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .run = run,
};
