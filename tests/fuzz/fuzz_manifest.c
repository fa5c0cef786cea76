/* The parsers of what a result holds as text: its manifest, and its rows in JSON Lines. */
#include <stdlib.h>

#include "result/json_row.h"
#include "result/manifest.h"
#include "result/row_text.h"

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

/* What was accepted can be written again, and then means the same. */
static void check_rewrite(const manifest *parsed)
{
    failure why = {0};
    json_t *again = manifest_start(&parsed->schema, parsed->stored, &parsed->origin);
    for (size_t i = 0; i < parsed->part_count; i++) {
        require(manifest_add_part(again, part_name_of(i, parsed->stored).text, &parsed->parts[i],
                                  &why));
    }
    char *text = json_dumps(again, 0);
    manifest second = {0};
    require(text != NULL && manifest_parse(mr_string(text), "rewritten", &second, &why));
    require(second.rows == parsed->rows && second.part_count == parsed->part_count &&
            second.schema.key == parsed->schema.key &&
            second.schema.value == parsed->schema.value &&
            second.parts[0].checksum == parsed->parts[0].checksum);
    manifest_free(&second);
    free(text);
    json_decref(again);
}

static void check_manifest(mr_bytes text)
{
    failure why = {0};
    manifest parsed = {0};
    bool accepted = manifest_parse(text, "fuzzed", &parsed, &why);
    require(accepted != failure_is_set(&why));
    if (accepted) {
        check_rewrite(&parsed);
    }
    manifest_free(&parsed);
}

static void check_row(mr_bytes text, result_schema schema)
{
    char *line = malloc(text.size);
    uint64_t numbers[2];
    record row;
    require(line != NULL);
    memcpy(line, text.data, text.size);
    if (json_parse_row(line, text.size, &schema, numbers, &row)) {
        require(schema.key == MR_BYTES || row.key.size == type_width(schema.key));
        require(schema.value == MR_BYTES || row.value.size == type_width(schema.value));
        buffer printed = {0};
        row_append_text(&printed, &schema, &row);
        buffer_free(&printed);
    }
    free(line);
}

/* Any bytes, as a key, come back from their JSON. */
static void check_key(mr_bytes key)
{
    buffer line = {0};
    bool is_text = json_can_hold(key);
    buffer_printf(&line, "{\"key%s\":\"", is_text ? "" : "_base64");
    (is_text ? json_append_escaped : json_append_base64)(&line, key);
    buffer_printf(&line, "\"}");
    json_t *independent = json_loadb(line.data, line.size, JSON_ALLOW_NUL, NULL);
    uint64_t numbers[2];
    record row;
    require(independent != NULL &&
            json_parse_row(line.data, line.size, &(result_schema){0}, numbers, &row) &&
            mr_equal(row.key, key));
    json_decref(independent);
    buffer_free(&line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    mr_bytes text = mr_bytes_of(data, size);
    check_manifest(text);
    check_key(text);
    if (size > 0) {
        check_row(text, (result_schema){.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES});
        check_row(text,
                  (result_schema){.key = MR_INT64, .value = MR_DOUBLE, .order = ORDER_NUMERIC});
        check_row(text,
                  (result_schema){.key = MR_FIXED(2), .value = MR_NONE, .order = ORDER_BYTES});
    }
    return 0;
}
