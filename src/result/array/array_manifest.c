/* What the manifest says of an array result. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/json.h"
#include "result/array/array_rows.h"

typedef struct description {
    const array_set *set;
    const bool *exceeds_int64;
    mr_field *fields;
    size_t field_count;
    json_t *coordinates;
    bool ok;
} description;

static void add_column(description *rows, size_t item)
{
    const mr_variable *variable = &rows->set->items[item];
    mr_type type = variable->element == MR_STRING || variable->times != NULL ? MR_TEXT
                   : element_is_integer(variable->element) && !rows->exceeds_int64[item]
                       ? MR_INT64
                       : MR_DOUBLE;
    rows->fields[rows->field_count++] =
        (mr_field){.name = variable->name, .type = type, .nullable = type != MR_INT64};
    if (item < rows->set->tiled) {
        return;
    }
    json_t *axes = json_array();
    for (unsigned i = 0; i < variable->dimensions; i++) {
        int axis = variable_find_dimension(rows->set->items, variable->dimension_names[i]);
        rows->ok = json_array_append_new(axes, json_integer(axis)) == 0 && rows->ok;
    }
    rows->ok = json_set_member(rows->coordinates, variable->name, axes) && rows->ok;
}

/* A dimension without a coordinate shows its index. */
static void choose_columns(description *rows)
{
    const array_set *set = rows->set;
    const mr_variable *grid = set->items;
    size_t end = set->tiled + set->coordinates;
    for (unsigned axis = 0; axis < grid->dimensions; axis++) {
        size_t item = set->tiled;
        while (item < end && strcmp(set->items[item].name, grid->dimension_names[axis]) != 0) {
            item++;
        }
        if (item < end) {
            add_column(rows, item);
        } else {
            rows->fields[rows->field_count++] =
                (mr_field){.name = grid->dimension_names[axis], .type = MR_INT64};
        }
    }
    for (size_t item = set->tiled; item < end; item++) {
        const mr_variable *other = &set->items[item];
        if (other->dimensions > 0 && variable_find_dimension(grid, other->name) < 0 &&
            array_set_is_label(set, other)) {
            add_column(rows, item);
        }
    }
    for (size_t item = 0; item < set->tiled; item++) {
        add_column(rows, item);
    }
}

json_t *array_rows_describe(const array_set *set, const uint64_t *sums, const bool *exceeds_int64,
                            storage stored, const provenance *origin)
{
    const mr_variable *grid = set->items;
    description rows = {set, exceeds_int64, calloc(set->count + grid->dimensions, sizeof(mr_field)),
                        0,   json_object(), true};
    if (rows.fields == NULL) {
        json_decref(rows.coordinates);
        return NULL;
    }
    choose_columns(&rows);
    result_schema schema = schema_of_table(&(mr_schema){rows.fields, rows.field_count, 0});
    json_t *described = manifest_start(&schema, stored, origin);
    free(rows.fields);

    json_t *dimensions = json_object();
    json_t *arrays = json_array();
    json_t *checksums = json_object();
    bool ok = rows.ok;
    for (unsigned i = 0; ok && i < grid->dimensions; i++) {
        ok = json_set_member(dimensions, grid->dimension_names[i],
                             json_integer((json_int_t)grid->shape[i]));
    }
    for (size_t i = 0; ok && i < set->count; i++) {
        const char *name = set->items[i].name;
        ok = json_set_member(checksums, name, json_sprintf("%016" PRIx64, sums[i])) &&
             (i >= set->tiled || json_array_append_new(arrays, json_from_text(name)) == 0);
    }
    json_t *members = json_pack("{s:o, s:o, s:o, s:o}", "dimensions", dimensions, "arrays", arrays,
                                "coordinates", rows.coordinates, "checksums", checksums);
    if (json_object_update_new(described, members) != 0 || !ok) {
        json_decref(described);
        return NULL;
    }
    json_object_del(described, "layout");
    return described;
}
