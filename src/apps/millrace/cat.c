/* millrace cat: prints the rows of a result. */
#include "apps/millrace/commands.h"
#include "apps/millrace/top_rows.h"
#include "base/array.h"
#include "job/machine.h"

static bool print_all(const result *opened, size_t memory, const writer_settings *printed,
                      failure *why)
{
    merge *rows = result_read_all(opened, memory, NULL, why);
    bool ok = rows != NULL && format_write_all(rows, printed, NULL, NULL, why);
    merge_close(rows);
    return ok;
}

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
    const char *path = tool_only_operand(given, "result", why);
    result *opened = path != NULL ? result_open(path, why) : NULL;
    if (opened == NULL) {
        return false;
    }
    writer_settings printed = {result_get_schema(opened), part_storage(&output, PART_FINAL),
                               OUTPUT_PRINTED, PART_FINAL};
    bool ok = output_check_schema(&output, &printed.schema, why) &&
              (top >= 0 ? top_rows_print(opened, (uint64_t)top, &printed, why)
                        : print_all(opened, (size_t)memory, &printed, why));
    result_close(opened);
    return ok;
}

static const option_spec OPTIONS[] = {
    {"top", 0, "N", "Only the N rows with the largest values, largest first"},
    {"format", 0, "FORMAT", "text (the default; CSV for a table), csv, tsv, jsonl, csv.gz, ..."},
    {"spreadsheet", 0, NULL, "CSV or TSV for Excel, in which text stays text"},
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
