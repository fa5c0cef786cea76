#include "result/manifest.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/json.h"
#include "result/hdf5_layout.h"

static const char *const split_names[] = {"first_tab", "last_tab", "nowhere",
                                          "columns",   "unknown",  NULL};

static json_t *borrow_or(json_t *value, json_t *(*make_empty)(void))
{
    return value != NULL ? json_incref(value) : make_empty();
}

static json_t *describe_column(const mr_field *field, bool hdf5)
{
    failure ignored = {0};
    char *dataset = layout_dataset_name(field->name, &ignored);
    json_t *column =
        dataset == NULL
            ? NULL
            : json_pack("{s:o, s:s, s:b, s:o*, s:s*}", "name", json_from_text(field->name), "type",
                        field_type_show(field).text, "nullable", field->nullable, "descending",
                        field->descending ? json_true() : NULL, "dataset", hdf5 ? dataset : NULL);
    free(dataset);
    return column;
}

static json_t *describe_types(const result_schema *schema, bool hdf5)
{
    if (!schema_is_table(schema)) {
        return json_pack("{s:s, s:s}", "key_type", type_show(schema->key).text, "value_type",
                         type_show(schema->value).text);
    }
    json_t *columns = json_array();
    for (size_t i = 0; i < schema->table.count; i++) {
        if (json_array_append_new(columns, describe_column(&schema->table.fields[i], hdf5)) != 0) {
            json_decref(columns);
            return NULL;
        }
    }
    return json_pack("{s:o, s:I}", "columns", columns, "key_columns",
                     (json_int_t)schema->table.key_count);
}

json_t *manifest_start(const result_schema *schema, storage stored, const provenance *origin)
{
    provenance known = origin != NULL ? *origin : (provenance){0};
    bool hdf5 = stored.format == FORMAT_HDF5;
    bool fits_first = !schema_is_table(schema) && stored.format <= FORMAT_JSONL &&
                      stored.codec == COMPRESSION_NONE;
    json_t *described = json_pack(
        "{s:s, s:i, s:s, s:o, s:o, s:o, s:o}", "format", "millrace", "format_version",
        fits_first ? PAIR_FORMAT_VERSION : RESULT_FORMAT_VERSION, "version", mr_version(), "job",
        json_from_text(known.job != NULL ? known.job : ""), "options",
        borrow_or(known.options, json_object), "inputs", borrow_or(known.inputs, json_array),
        "counters", borrow_or(known.counters, json_object));
    if (json_object_update_new(described, describe_types(schema, hdf5)) != 0 ||
        json_object_update_new(
            described,
            json_pack("{s:s, s:s, s:s*, s:b, s:o*, s:o*, s:i, s:[]}", "order",
                      order_names[schema->order], "encoding",
                      file_type_show((file_type){stored.format, stored.codec}).text, "layout",
                      hdf5 ? layout_names[stored.layout] : NULL, "compressed", stored.compress,
                      "spreadsheet", stored.spreadsheet ? json_true() : NULL, "hadoop",
                      stored.is_hadoop ? json_true() : NULL, "rows", 0, "parts")) != 0) {
        json_decref(described);
        return NULL;
    }
    return described;
}

static bool has_split(output_format format)
{
    return OUTPUT_FORMATS[format].is_text && format != FORMAT_JSONL;
}

static bool is_plain_text(const json_t *json)
{
    const char *encoding = json_string_value(json_object_get(json, "encoding"));
    file_type type;
    return encoding != NULL && file_type_parse(encoding, &type) && has_split(type.format);
}

bool manifest_add_part(json_t *json, const char *name, const part_summary *summary, failure *why)
{
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, summary->checksum);
    json_t *part = json_pack("{s:s*, s:I, s:o*, s:s, s:I, s:s*}", "name", name, "rows",
                             (json_int_t)summary->rows, "bytes",
                             name != NULL ? json_integer((json_int_t)summary->bytes) : NULL,
                             "checksum", digits, "largest_row", (json_int_t)summary->largest_row,
                             "split", is_plain_text(json) ? split_names[summary->split] : NULL);
    json_t *rows = json_object_get(json, "rows");
    return (json_array_append_new(json_object_get(json, "parts"), part) == 0 &&
            json_integer_set(rows, json_integer_value(rows) + (json_int_t)summary->rows) == 0) ||
           fail_memory(why);
}

bool manifest_recognise(mr_bytes start)
{
    static const char mark[] = "\"millrace\"";
    static const char version[] = "\"format_version\"";
    return memmem(start.data, start.size, mark, sizeof mark - 1) != NULL &&
           memmem(start.data, start.size, version, sizeof version - 1) != NULL;
}

bool manifest_check_version(int64_t version, const char *path, failure *why)
{
    if (version > RESULT_FORMAT_VERSION) {
        return refuse(why,
                      "%s has format version %" PRId64 ", and Millrace %s reads up to version %d: "
                      "use a newer Millrace",
                      path, version, mr_version(), RESULT_FORMAT_VERSION);
    }
    return version >= 1 || fail(why, "%s is damaged: it has no valid format_version", path);
}

/* Reads members, and remembers the first that is missing or wrong. */
typedef struct member_reader {
    const json_t *object;
    const char *bad;
} member_reader;

static bool require(member_reader *in, const char *name, bool valid)
{
    if (!valid && in->bad == NULL) {
        in->bad = name;
    }
    return valid;
}

static json_t *read_member(member_reader *in, const char *name, json_type type)
{
    json_t *value = json_object_get(in->object, name);
    return require(in, name, value != NULL && json_typeof(value) == type) ? value : NULL;
}

static const char *read_string(member_reader *in, const char *name)
{
    const json_t *value = read_member(in, name, JSON_STRING);
    return value != NULL ? json_string_value(value) : "";
}

/* Small enough that sums and small multiples cannot overflow. */
static uint64_t read_count(member_reader *in, const char *name)
{
    json_int_t count = json_integer_value(read_member(in, name, JSON_INTEGER));
    return require(in, name, count >= 0 && count < INT64_C(1) << 56) ? (uint64_t)count : 0;
}

static int read_choice(member_reader *in, const char *name, const char *const *choices)
{
    const char *text = read_string(in, name);
    for (int i = 0; choices[i] != NULL; i++) {
        if (strcmp(text, choices[i]) == 0) {
            return i;
        }
    }
    require(in, name, false);
    return 0;
}

static bool read_columns(member_reader *in, manifest *parsed, failure *why)
{
    const json_t *columns = read_member(in, "columns", JSON_ARRAY);
    size_t count = json_array_size(columns);
    size_t key_count = read_count(in, "key_columns");
    mr_field *fields = parsed->fields = array_new(count, sizeof *fields, why);
    if (fields == NULL) {
        return false;
    }
    member_reader column = {0};
    for (size_t i = 0; i < count; i++) {
        column.object = json_array_get(columns, i);
        fields[i].name = read_string(&column, "name");
        require(&column, "type", field_type_parse(read_string(&column, "type"), &fields[i]));
        fields[i].nullable = json_is_true(json_object_get(column.object, "nullable"));
        fields[i].descending = json_is_true(json_object_get(column.object, "descending"));
    }
    if (require(in, "columns", count > 0 && column.bad == NULL) &&
        require(in, "key_columns", key_count <= count)) {
        parsed->schema = schema_of_table(&(mr_schema){fields, count, key_count});
    }
    return true;
}

static bool read_schema(member_reader *in, json_int_t version, manifest *parsed, failure *why)
{
    result_schema *schema = &parsed->schema;
    if (version == PAIR_FORMAT_VERSION || json_object_get(in->object, "key_type") != NULL) {
        require(in, "key_type",
                type_parse(read_string(in, "key_type"), &schema->key) && schema->key != MR_NONE);
        require(in, "value_type", type_parse(read_string(in, "value_type"), &schema->value));
    } else if (!read_columns(in, parsed, why)) {
        return false;
    }
    schema->order = (result_order)read_choice(in, "order", order_names);
    schema->is_array = schema_is_table(schema) && json_object_get(in->object, "arrays") != NULL;
    return true;
}

static void read_head(member_reader *in, manifest *parsed)
{
    require(in, "format", strcmp(read_string(in, "format"), "millrace") == 0);
    read_string(in, "version");
    parsed->origin.job = read_string(in, "job");
    parsed->origin.options = read_member(in, "options", JSON_OBJECT);
    parsed->origin.inputs = read_member(in, "inputs", JSON_ARRAY);
    parsed->origin.counters = read_member(in, "counters", JSON_OBJECT);
    file_type type = {0};
    require(in, "encoding", file_type_parse(read_string(in, "encoding"), &type));
    parsed->stored.format = type.format;
    parsed->stored.codec = type.codec;
    parsed->stored.is_hadoop = json_is_true(json_object_get(in->object, "hadoop"));
    parsed->stored.spreadsheet = json_is_true(json_object_get(in->object, "spreadsheet"));
    if (parsed->stored.format == FORMAT_HDF5 && json_object_get(in->object, "arrays") == NULL) {
        parsed->stored.layout = (output_layout)read_choice(in, "layout", layout_names);
    }
    parsed->stored.compress = json_is_true(json_object_get(in->object, "compressed"));
    parsed->rows = read_count(in, "rows");
}

static part_summary read_part(member_reader *in, const manifest *parsed, size_t index)
{
    part_summary part = {.rows = read_count(in, "rows")};
    part.largest_row = read_count(in, "largest_row");
    const char *digits = read_string(in, "checksum");
    require(in, "checksum", strlen(digits) == 16 && strspn(digits, "0123456789abcdef") == 16);
    part.checksum = strtoull(digits, NULL, 16);
    if (parsed->part_count > 1 || json_object_get(in->object, "name") != NULL) {
        part_name expected = part_name_of(index, parsed->stored);
        require(in, "name", strcmp(read_string(in, "name"), expected.text) == 0);
        part.bytes = read_count(in, "bytes");
    }
    if (has_split(parsed->stored.format)) {
        part.split = (line_split)read_choice(in, "split", split_names);
    }
    return part;
}

static bool read_parts(member_reader *in, manifest *parsed, failure *why)
{
    const json_t *parts = read_member(in, "parts", JSON_ARRAY);
    parsed->part_count = json_array_size(parts);
    require(in, "parts", parsed->part_count > 0);
    parsed->parts = array_new(parsed->part_count, sizeof *parsed->parts, why);
    if (parsed->parts == NULL) {
        return false;
    }
    uint64_t rows = 0;
    for (size_t i = 0; i < parsed->part_count && rows <= parsed->rows; i++) {
        in->object = json_array_get(parts, i);
        parsed->parts[i] = read_part(in, parsed, i);
        rows += parsed->parts[i].rows;
    }
    require(in, "rows", rows == parsed->rows);
    return true;
}

bool manifest_parse(mr_bytes text, const char *path, manifest *parsed, failure *why)
{
    json_error_t error;
    *parsed = (manifest){.json = json_loadb(text.data, text.size, 0, &error)};
    if (parsed->json == NULL) {
        return fail(why, "%s is damaged: line %d of the manifest: %s", path, error.line,
                    error.text);
    }
    json_int_t version = json_integer_value(json_object_get(parsed->json, "format_version"));
    if (!manifest_check_version(version, path, why)) {
        return false;
    }
    member_reader in = {.object = parsed->json};
    read_head(&in, parsed);
    return read_schema(&in, version, parsed, why) && read_parts(&in, parsed, why) &&
           (in.bad == NULL ||
            fail(why, "%s is damaged: \"%s\" in the manifest is missing or wrong", path, in.bad));
}

void manifest_free(manifest *parsed)
{
    json_decref(parsed->json);
    free(parsed->fields);
    free(parsed->parts);
    *parsed = (manifest){0};
}
