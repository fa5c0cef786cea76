/* millrace info: shows what a result is and where it came from. */
#include <inttypes.h>
#include <stdlib.h>

#include "apps/millrace/commands.h"
#include "base/array.h"
#include "base/quantity.h"
#include "result/read/reader.h"

/* Users' text must not drive the terminal. */
static void print_text(const char *text)
{
    for (; *text != '\0'; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte < ' ' || byte == 0x7f) {
            printf("\\x%02x", byte);
        } else {
            putchar(byte);
        }
    }
}

static bool print_value(const json_t *value, failure *why)
{
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    const char *text = dumped != NULL ? dumped : json_string_value(value);
    if (text == NULL) {
        return fail_memory(why);
    }
    print_text(text);
    putchar('\n');
    free(dumped);
    return true;
}

/* Prints a line for each element of an array, or member of an object. */
static bool print_member(const char *label, json_t *member, failure *why)
{
    bool ok = true;
    if (!json_is_array(member) && !json_is_object(member)) {
        printf("%-16s", label);
        return print_value(member, why);
    }
    for (size_t i = 0; ok && i < json_array_size(member); i++) {
        printf("%-16s", i == 0 ? label : "");
        ok = print_value(json_array_get(member, i), why);
    }
    for (void *next = json_object_iter(member); ok && next != NULL;
         next = json_object_iter_next(member, next), label = "") {
        printf("%-16s", label);
        print_text(json_object_iter_key(next));
        fputs(" = ", stdout);
        ok = print_value(json_object_iter_value(next), why);
    }
    return ok;
}

static void print_columns(const mr_schema *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const mr_field *field = &table->fields[i];
        printf("%-16s", i == 0 ? "columns" : "");
        print_text(field->name);
        printf(": %s%s%s\n", field_type_show(field).text, i < table->key_count ? ", key" : "",
               i < table->key_count && field->descending ? ", descending" : "");
    }
}

static bool print_summary(const result *opened, failure *why)
{
    static const char *const names[] = {"job",      "rows",       "dimensions",     "arrays",
                                        "key_type", "value_type", "order",          "encoding",
                                        "layout",   "compressed", "format_version", "version",
                                        "inputs",   "options",    "counters"};
    result_schema schema = result_get_schema(opened);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(names); i++) {
        json_t *member = json_object_get(result_get_manifest(opened), names[i]);
        ok = member == NULL || print_member(names[i], member, why);
        if (strcmp(names[i], "rows") == 0) {
            printf("%-16s%zu\n%-16s%s\n", "parts", result_part_count(opened), "size",
                   quantity_show_size(result_byte_count(opened)).text);
            print_columns(&schema.table);
        }
    }
    return ok;
}

static bool print_json(const result *opened, failure *why)
{
    char *text = json_dumps(result_get_manifest(opened), JSON_INDENT(2));
    if (text == NULL) {
        return fail_memory(why);
    }
    puts(text);
    free(text);
    return true;
}

static bool run(const options *given, failure *why)
{
    const char *path = tool_only_operand(given, "result", why);
    result *opened = path != NULL ? result_open(path, why) : NULL;
    bool ok = opened != NULL && (options_get(given, "json") != NULL ? print_json(opened, why)
                                                                    : print_summary(opened, why));
    result_close(opened);
    return ok;
}

static const option_spec OPTIONS[] = {{"json", 0, NULL, "Print the whole manifest, as JSON"}};

const tool_spec INFO_TOOL = {
    .usage = "info [--json] RESULT",
    .summary =
        "Show a result's size, its types or columns, the job that made it, and its counters.",
    .examples = "  millrace info counts.h5\n"
                "  millrace info --json counts | jq .counters\n",
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .run = run,
};
