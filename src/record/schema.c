#include "record/schema.h"

#include "record/row_codec.h"

const char *const order_names[] = {"bytes", "numeric", "input", "custom", NULL};

type_name type_show(mr_type type)
{
    return field_type_show(&(mr_field){.type = type});
}

bool type_parse(const char *name, mr_type *type)
{
    mr_field field = {.type = MR_NONE};
    bool known = strcmp(name, type_show(MR_NONE).text) == 0 || field_type_parse(name, &field);
    *type = field.type;
    return known && field.type >= MR_NONE && field.length == 0;
}

result_schema schema_of_table(const mr_schema *table)
{
    result_schema schema = {row_key_type(table), row_value_type(table), ORDER_INPUT, *table, false};
    if (table->key_count > 0) {
        schema.order = type_is_number(schema.key) ? ORDER_NUMERIC : ORDER_BYTES;
    }
    return schema;
}

mr_schema schema_columns(const result_schema *schema, mr_field pair[2])
{
    if (schema_is_table(schema)) {
        return schema->table;
    }
    pair[0] = (mr_field){.name = "keys", .type = schema->key};
    pair[1] =
        (mr_field){.name = "values", .type = schema->value, .nullable = schema->value == MR_BYTES};
    return (mr_schema){pair, schema->value != MR_NONE ? 2 : 1, 1};
}
