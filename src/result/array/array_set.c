#include "result/array/array_set.h"

#include <stdlib.h>

#include "base/array.h"

#define MOST_CELLS (UINT64_C(1) << 48)

static bool lies_on(const mr_variable *grid, const mr_variable *coordinate)
{
    for (unsigned i = 0; i < coordinate->dimensions; i++) {
        int axis = variable_find_dimension(grid, coordinate->dimension_names[i]);
        if (axis < 0 || grid->shape[axis] != coordinate->shape[i]) {
            return false;
        }
    }
    return true;
}

static bool refers_to(const mr_variable *variable, const char *attribute, const char *name)
{
    const char *text = mr_variable_text(variable, attribute);
    return text != NULL && strcmp(text, name) == 0;
}

static bool is_bounds(const mr_variable *grid, const mr_variable *candidate)
{
    for (size_t i = 0; i < grid->coordinate_count; i++) {
        const mr_variable *owner = &grid->coordinates[i];
        if (refers_to(owner, "bounds", candidate->name) && lies_on(grid, owner)) {
            return true;
        }
    }
    return false;
}

bool array_set_is_label(const array_set *set, const mr_variable *coordinate)
{
    for (size_t i = 0; i < set->tiled; i++) {
        if (refers_to(&set->items[i], "grid_mapping", coordinate->name)) {
            return false;
        }
    }
    return lies_on(set->items, coordinate) && !is_bounds(set->items, coordinate);
}

static bool check_alone(const mr_variable *variable, failure *why)
{
    const char *name = variable->name;
    if (name == NULL || name[0] == '\0' || strchr(name, '/') != NULL) {
        return fail(why, "an array of the result has no name, or a slash in it");
    }
    if (variable->dimensions + (variable->element == MR_STRING) > MOST_DIMENSIONS ||
        variable->element < MR_I8 ||
        variable->element > (variable->data != NULL ? MR_STRING : MR_F64) ||
        (variable->dimensions > 0 &&
         (variable->shape == NULL || variable->dimension_names == NULL))) {
        return fail(why, "the result's array %s lacks a valid element, shape or dimensions", name);
    }
    double cells = 1;
    for (unsigned i = 0; i < variable->dimensions; i++) {
        cells *= (double)variable->shape[i];
    }
    return cells <= (double)MOST_CELLS || refuse(why, "%s would have more than 2^48 cells", name);
}

static bool check_beside(const mr_variable *one, const mr_variable *other, failure *why)
{
    int named = variable_find_dimension(other, one->name);
    if ((one != other && strcmp(one->name, other->name) == 0) ||
        (named >= 0 && (one->dimensions != 1 || variable_find_dimension(one, one->name) < 0))) {
        return refuse(why, "the result would have two things named %s", one->name);
    }
    for (unsigned i = 0; i < one->dimensions; i++) {
        int axis = variable_find_dimension(other, one->dimension_names[i]);
        if (axis >= 0 && other->shape[axis] != one->shape[i]) {
            return refuse(why, "the result's dimension %s would have two sizes",
                          one->dimension_names[i]);
        }
    }
    return true;
}

static bool check_all(const array_set *set, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < set->count; i++) {
        const mr_variable *item = &set->items[i];
        ok = (i < set->tiled || item->data != NULL ||
              shape_volume(item->dimensions, item->shape) == 0 ||
              refuse(why, "the coordinate %s is too large for this --memory", item->name)) &&
             check_alone(item, why);
    }
    for (size_t i = 0; ok && i < set->count * set->count; i++) {
        ok = check_beside(&set->items[i / set->count], &set->items[i % set->count], why);
    }
    for (unsigned i = 0; ok && i < set->items->dimensions; i++) {
        const char *name = set->items->dimension_names[i];
        ok = variable_find_dimension(set->items, name) == (int)i ||
             refuse(why, "the result would have the dimension %s twice", name);
    }
    return ok;
}

bool array_set_make(array_set *set, const mr_variable *arrays, size_t count, failure *why)
{
    array_set_free(set);
    if (count == 0 || arrays->data != NULL) {
        return fail(why, "the result needs an array without data, before any with data");
    }
    if (!check_alone(arrays, why)) {
        return false;
    }
    set->items = array_new(count + arrays->coordinate_count, sizeof *set->items, why);
    if (set->items == NULL) {
        return false;
    }
    for (; set->tiled < count && arrays[set->tiled].data == NULL; set->tiled++) {
        mr_variable *item = &set->items[set->count++];
        *item = arrays[set->tiled];
        item->dimensions = arrays->dimensions;
        item->dimension_names = arrays->dimension_names;
        item->shape = arrays->shape;
    }
    for (size_t i = 0; i < arrays->coordinate_count; i++) {
        if (lies_on(arrays, &arrays->coordinates[i]) ||
            is_bounds(arrays, &arrays->coordinates[i])) {
            set->items[set->count++] = arrays->coordinates[i];
            set->coordinates++;
        }
    }
    for (size_t i = set->tiled; i < count; i++) {
        set->items[set->count++] = arrays[i];
    }
    if (!check_all(set, why)) {
        array_set_free(set);
        return false;
    }
    return true;
}

void array_set_free(array_set *set)
{
    free(set->items);
    *set = (array_set){0};
}
