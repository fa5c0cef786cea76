/* millrace cat: prints the rows of a result. */
#include "apps/millrace/commands.h"
#include "apps/millrace/top_rows.h"
#include "base/array.h"
#include "job/machine.h"

static bool run(const options *given, failure *why)
{
    int64_t top = -1;
    int64_t memory = 256 * MIB;
    output_spec output;
    if (!options_get_int(given, "top", 0, INT64_MAX, &top, why) ||
        !options_get_int(given, "memory", LEAST_MEMORY, INT64_MAX, &memory, why) ||
        !output_printed_from_options(given, &output, why)) {
        return false;
    }
    const char *by = options_get(given, "by");
    if (by != NULL && top < 0) {
        return refuse(why, "--by names the column for --top; millrace sort --by sorts all rows");
    }
    const char *path = tool_only_operand(given, "result", why);
    result *opened = path != NULL ? result_open(path, why) : NULL;
    if (opened == NULL) {
        return false;
    }
    writer_settings printed = {result_get_schema(opened), part_storage(&output, PART_FINAL),
                               OUTPUT_PRINTED, PART_FINAL, 0};
    part_merge_request parts = result_all_parts(opened, (size_t)memory, NULL);
    bool ok = output_check_schema(&output, &printed.schema, why) &&
              (top >= 0 ? top_rows_print(opened, (uint64_t)top, by, &printed, why)
                        : format_write_all(&parts, &printed, NULL, NULL, why));
    result_close(opened);
    return ok;
}

static const option_spec OPTIONS[] = {
    {"top", 0, "N", "Only the N rows with the largest values, largest first"},
    {"by", 0, "COLUMN", "The column of a table that --top ranks by (the last of numbers)"},
    {"format", 0, "FORMAT", "text (the default; CSV for a table), csv, tsv, jsonl, csv.gz, ..."},
    {"spreadsheet", 0, NULL, "CSV or TSV for Excel, in which text stays text"},
    {"memory", 0, "SIZE", "For merging parts (256M); beyond it, $TMPDIR is used"},
};

const tool_spec CAT_TOOL = {
    .usage = "cat [OPTION]... RESULT",
    .summary = "Print a result's rows as KEY<tab>VALUE lines, or a table as CSV, in key order if "
               "it has one.",
    .examples = "  millrace cat counts.h5 | less\n"
                "  millrace cat --top 10 counts\n"
                "  millrace cat --format jsonl counts > counts.jsonl\n",
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .run = run,
};
