#include "apps/kv/load.h"

#include "apps/kv/keys.h"
#include "base/array.h"
#include "base/quantity.h"
#include "result/read/table_pairs.h"

#define READING_MEMORY (64 * MIB)
#define BYTES_A_COMMIT (4 * MIB)

/* One commit's rows. They are kept because the commit starts over if the map has to grow. */
typedef struct row_group {
    buffer rows;
    buffer field;
    mr_bytes repeated_key; /* within `rows`, or no value */
    kv_store *draft;
    result_schema schema;
    failure *why;
} row_group;

static void add_field(row_group *group, mr_type type, mr_bytes field)
{
    buffer_clear(&group->field);
    if (field.data != NULL) {
        field_append_text(&group->field, type, field);
    }
    buffer_put_bytes(&group->rows, buffer_bytes(&group->field));
    group->rows.failed |= group->field.failed;
}

static void add_rows(kv_txn *txn, void *context)
{
    row_group *group = context;
    cursor rows = cursor_over(buffer_bytes(&group->rows));
    while (rows.rest.size > 0 && txn->error == 0) {
        mr_bytes key = cursor_bytes(&rows);
        if (!keys_add(txn, key, cursor_bytes(&rows))) {
            group->repeated_key = key;
            return;
        }
    }
}

static bool commit_group(kv_store *draft, row_group *group, failure *why)
{
    if (!buffer_check(&group->rows, why) || !store_write(draft, add_rows, group, why)) {
        return false;
    }
    mr_bytes key = group->repeated_key;
    if (key.data != NULL) {
        return refuse(why, "the key \"%.*s\" is repeated, and a store keeps one value a key",
                      (int)min_u64(key.size, 200), key.data);
    }
    buffer_clear(&group->rows);
    return true;
}

static bool add_row(void *context, const record *row, uint64_t number)
{
    (void)number;
    row_group *group = context;
    add_field(group, group->schema.key, row->key);
    add_field(group, group->schema.value, row->value);
    return group->rows.size < BYTES_A_COMMIT || commit_group(group->draft, group, group->why);
}

static bool copy_rows(kv_store *draft, const part_merge_request *parts, failure *why)
{
    row_group group = {.draft = draft, .schema = parts->schema, .why = why};
    bool ok = false;
    if (schema_is_table(&parts->schema)) {
        group.schema = (result_schema){.key = MR_BYTES, .value = MR_BYTES};
        table_pairs *pairs = table_pairs_new(&parts->schema.table, add_row, &group, why);
        ok = pairs != NULL && result_visit_merged_batches(parts, table_pairs_visit, pairs, why);
        table_pairs_free(pairs);
    } else {
        ok = result_visit_merged_rows(parts, add_row, &group, why);
    }
    ok = ok && commit_group(draft, &group, why);
    buffer_free(&group.rows);
    buffer_free(&group.field);
    return ok;
}

bool load_result(kv_store *draft, const char *result_path, failure *why)
{
    result *opened = result_open(result_path, why);
    if (opened == NULL) {
        return false;
    }
    part_merge_request parts = result_all_parts(opened, READING_MEMORY, NULL);
    bool ok = copy_rows(draft, &parts, why);
    result_close(opened);
    return ok || fail_within(why, "cannot load %s", result_path);
}
