#include "input/array/file_summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"

enum {
    SMALL_COORDINATE = 4096 /* bytes */
};

static bool is_along(const mr_variable *coordinate, const char *dimension)
{
    return coordinate->dimensions == 1 && strcmp(coordinate->dimension_names[0], dimension) == 0;
}

/* The times of observations along another dimension may well repeat, so they order nothing. */
static const mr_variable *find_times(const mr_variable *variable, const char *dimension)
{
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        const mr_variable *coordinate = &variable->coordinates[i];
        if (is_along(coordinate, dimension) && variable_time_units(coordinate).is_time &&
            (strcmp(coordinate->name, dimension) == 0 || is_name_of_time(dimension))) {
            return coordinate;
        }
    }
    return NULL;
}

join_axis join_axis_of(const mr_variable *first_dataset)
{
    const char *const *names = first_dataset->dimension_names;
    for (unsigned i = 0; i < first_dataset->dimensions; i++) {
        const mr_variable *times = find_times(first_dataset, names[i]);
        if (times != NULL) {
            return (join_axis){names[i], i, true, times};
        }
    }
    for (unsigned i = 0; i < first_dataset->dimensions; i++) {
        if (is_name_of_time(names[i])) {
            const mr_variable *steps = mr_variable_coordinate(first_dataset, names[i]);
            bool orders = steps != NULL && is_along(steps, names[i]) && steps->element != MR_STRING;
            return (join_axis){names[i], i, true, orders ? steps : NULL};
        }
    }
    return (join_axis){.name = first_dataset->dimensions > 0 ? names[0] : NULL};
}

static void keep_only_units(mr_variable *variable)
{
    mr_attribute *attributes = (mr_attribute *)variable->attributes;
    size_t kept = 0;
    for (size_t i = 0; i < variable->attribute_count; i++) {
        if (strcmp(attributes[i].name, "units") == 0 ||
            strcmp(attributes[i].name, "calendar") == 0) {
            attributes[kept++] = attributes[i];
        }
    }
    variable->attribute_count = kept;
    variable->chunk = NULL;
}

static void encode_summary(const join_axis *join, description *found, buffer *out)
{
    mr_variable *variable = &found->variable;
    keep_only_units(variable);
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        mr_variable *coordinate = (mr_variable *)&variable->coordinates[i];
        keep_only_units(coordinate);
        int axis = join_axis_in(join, coordinate);
        uint64_t count = shape_volume(coordinate->dimensions, coordinate->shape);
        if (axis < 0 || (count * sizeof(double) > SMALL_COORDINATE &&
                         !(join->is_time && count <= 2 * coordinate->shape[axis]))) {
            coordinate->data = NULL;
        }
    }
    variable_encode(variable, out);
    buffer_put_bytes(out,
                     mr_bytes_of(found->digests, variable->coordinate_count * sizeof(uint64_t)));
}

static bool check_steps(const mr_variable *steps, const char *path, failure *why)
{
    if (steps->data == NULL) {
        return refuse(why, "%s: the %" PRIu64 " steps of %s need more --memory", path,
                      steps->shape[0], steps->name);
    }
    cf_units units = variable_time_units(steps);
    for (uint64_t i = 0; i < steps->shape[0]; i++) {
        long double value = element_at(steps->element, steps->data, i);
        cf_instant instant = 0;
        if (units.is_time ? !cf_units_instant(&units, value, &instant) : value != value) {
            return refuse(why, "%s: step %" PRIu64 " of %s is missing, or is no date", path, i,
                          steps->name);
        }
    }
    return true;
}

bool file_summary_make(const aligned_datasets *all, const input_format *format, input_file *file,
                       failure *why)
{
    arena memory = {0};
    buffer out = {0};
    description *found = datasets_describe(
        all, (description_request){format, &memory, format->size_limit, SMALL_COORDINATE}, why);
    join_axis join = found != NULL ? join_axis_of(&found->variable) : (join_axis){0};
    bool ok = found != NULL && (join.steps == NULL || check_steps(join.steps, file->path, why));
    for (size_t i = 0; ok && i < all->count; i++) {
        encode_summary(&join, &found[i], &out);
    }
    ok = ok && buffer_check(&out, why) && input_file_set_findings(file, buffer_bytes(&out), why);
    buffer_free(&out);
    arena_free(&memory);
    return ok;
}

description *file_summary_decode(const input_file *file, size_t count, arena *memory, failure *why)
{
    cursor in = cursor_over(file->findings);
    description *found = arena_allocate(memory, count, sizeof *found);
    for (size_t i = 0; found != NULL && i < count; i++) {
        found[i].variable = variable_decode(&in, memory);
        found[i].digests = (void *)arena_copy(memory, cursor_bytes(&in));
    }
    return cursor_check(&in, "the summary of a file", why) && (!memory->failed || fail_memory(why))
               ? found
               : NULL;
}

typedef struct file_pair {
    const join_axis *join;
    const char *a_path;
    const char *b_path;
    failure *why;
} file_pair;

static bool have_same_shape(const join_axis *join, const mr_variable *a, const mr_variable *b,
                            bool names_count)
{
    bool is_same = a->dimensions == b->dimensions && join_axis_in(join, a) == join_axis_in(join, b);
    for (unsigned i = 0; is_same && i < a->dimensions; i++) {
        is_same = (!names_count || strcmp(a->dimension_names[i], b->dimension_names[i]) == 0) &&
                  (a->shape[i] == b->shape[i] || (int)i == join_axis_in(join, a));
    }
    return is_same;
}

static bool refuse_shapes(const file_pair *self, const mr_variable *a, const mr_variable *b)
{
    buffer text = {0};
    shape_describe(a->dimensions, a->dimension_names, a->shape, &text);
    buffer_printf(&text, " in %s but ", self->a_path);
    shape_describe(b->dimensions, b->dimension_names, b->shape, &text);
    if (buffer_check(&text, self->why)) {
        refuse(self->why, "the grids differ: %s is %s in %s", a->name, text.data, self->b_path);
    }
    buffer_free(&text);
    return false;
}

static const char *units_of(const mr_variable *variable)
{
    const char *units = mr_variable_text(variable, "units");
    return units != NULL ? units : "";
}

static bool refuse_units(const file_pair *self, const mr_variable *a, const mr_variable *b)
{
    return refuse(self->why, "the units differ: %s is in \"%s\" in %s but \"%s\" in %s", a->name,
                  units_of(a), self->a_path, units_of(b), self->b_path);
}

/* xarray writes proleptic_gregorian where others write standard. They agree after 1582. */
static bool is_modern(const mr_variable *times, const cf_units *units)
{
    bool is_so =
        units->calendar == CALENDAR_STANDARD || units->calendar == CALENDAR_PROLEPTIC_GREGORIAN;
    uint64_t count = times->data != NULL ? shape_volume(times->dimensions, times->shape) : 0;
    for (uint64_t i = 0; is_so && i < count; i++) {
        cf_instant instant = 0;
        is_so = !cf_units_instant(units, ((const double *)times->data)[i], &instant) ||
                cf_calendar_time(units->calendar, instant).year > 1582;
    }
    return is_so;
}

static bool compare_units(const file_pair *self, const mr_variable *a, const mr_variable *b,
                          bool may_convert)
{
    cf_units a_time = variable_time_units(a);
    cf_units b_time = variable_time_units(b);
    if (!a_time.is_time || !b_time.is_time) {
        return units_are_same(units_of(a), units_of(b)) || refuse_units(self, a, b);
    }
    if (a_time.calendar != b_time.calendar &&
        !(may_convert && is_modern(a, &a_time) && is_modern(b, &b_time))) {
        return refuse(self->why, "the calendars differ: %s is %s in %s but %s in %s", a->name,
                      cf_calendar_name(a_time.calendar), self->a_path,
                      cf_calendar_name(b_time.calendar), self->b_path);
    }
    return may_convert || cf_units_equal(&a_time, &b_time) || refuse_units(self, a, b);
}

static bool compare_coordinate(const file_pair *self, const mr_variable *a, const mr_variable *b,
                               bool have_same_values)
{
    bool is_joined = join_axis_in(self->join, a) >= 0;
    if (!have_same_shape(self->join, a, b, false)) {
        return refuse_shapes(self, a, b);
    }
    /* Such as the start of each file's forecast. It is left out of the joined array. */
    if (!is_joined && self->join->is_time && variable_time_units(a).is_time && a->dimensions == 0) {
        return true;
    }
    if (!compare_units(self, a, b, is_joined)) {
        return false;
    }
    bool agree =
        is_joined ? (a->element == MR_STRING) == (b->element == MR_STRING) : have_same_values;
    return agree || refuse(self->why, "the grids differ: %s has other values in %s than in %s",
                           a->name, self->b_path, self->a_path);
}

/* Whether a file that lacks the coordinate cannot be joined with this one. */
static bool is_required(const join_axis *join, const mr_variable *coordinate)
{
    return is_along(coordinate, coordinate->name) ||
           (join->steps != NULL && strcmp(join->steps->name, coordinate->name) == 0);
}

static bool compare_lists(const file_pair *self, const description *a, const description *b)
{
    bool ok = true;
    for (size_t i = 0; ok && i < a->variable.coordinate_count; i++) {
        const mr_variable *ours = &a->variable.coordinates[i];
        const mr_variable *theirs = mr_variable_coordinate(&b->variable, ours->name);
        if (theirs != NULL) {
            ok = compare_coordinate(self, ours, theirs,
                                    a->digests[i] == b->digests[theirs - b->variable.coordinates]);
        } else if (is_required(self->join, ours)) {
            ok = refuse(self->why, "the grids differ: %s has the coordinate %s, but %s lacks it",
                        self->a_path, ours->name, self->b_path);
        }
    }
    return ok;
}

bool file_summary_compare(const join_axis *join, const description *a, const char *a_path,
                          const description *b, const char *b_path, failure *why)
{
    file_pair forward = {join, a_path, b_path, why};
    file_pair backward = {join, b_path, a_path, why};
    return (have_same_shape(join, &a->variable, &b->variable, true) ||
            refuse_shapes(&forward, &a->variable, &b->variable)) &&
           compare_units(&forward, &a->variable, &b->variable, false) &&
           compare_lists(&forward, a, b) && compare_lists(&backward, b, a);
}
