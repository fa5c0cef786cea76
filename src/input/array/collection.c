/* The joined array is described as in its first file, and then takes in the other files' parts of
 * the coordinates along the axis of joining. */
#include "input/array/collection.h"

#include <math.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file_alias.h"
#include "input/array/file_summary.h"

typedef struct collection {
    const input_format *format;
    input_file *files;
    size_t count;
    arena memory;
    description *joined; /* for each dataset */
    join_axis join;
    size_t budget; /* for the values of coordinates */
} collection;

static bool compare_files(const collection *self, failure *why)
{
    size_t datasets = self->format->datasets->count;
    arena memory = {0};
    const description *first = file_summary_decode(self->files, datasets, &memory, why);
    join_axis join = first != NULL ? join_axis_of(&first->variable) : (join_axis){0};
    bool ok = first != NULL;
    for (const input_file *file = self->files + 1; ok && file < self->files + self->count; file++) {
        arena more = {0};
        const description *other = file_summary_decode(file, datasets, &more, why);
        ok = other != NULL;
        for (size_t i = 0; ok && i < datasets; i++) {
            ok = file_summary_compare(&join, &first[i], self->files->path, &other[i], file->path,
                                      why);
        }
        ok = ok && (join.name != NULL ||
                    refuse(why, "%s is a scalar, so %s and %s have no axis to be joined along",
                           first->variable.name, self->files->path, file->path));
        arena_free(&more);
    }
    arena_free(&memory);
    return ok;
}

static description *describe_file(const collection *self, const input_file *file, arena *memory,
                                  failure *why)
{
    aligned_datasets all;
    size_t limit = self->format->size_limit;
    description *found =
        datasets_open(&all, self->format, file->path, why)
            ? datasets_describe(&all, (description_request){self->format, memory, limit, limit},
                                why)
            : NULL;
    datasets_close(&all);
    return found;
}

/* With --local-input, some files are on other nodes. */
static bool is_here(const input_file *file)
{
    return access(file_location(file->path), R_OK) == 0;
}

static bool describe_first(collection *self, failure *why)
{
    size_t first = 0;
    while (first < self->count && !is_here(&self->files[first])) {
        first++;
    }
    if (first == self->count) {
        return refuse(why,
                      "the node of rank 0 must have one of the files, such as %s, for its grid",
                      self->files->path);
    }
    self->joined = describe_file(self, &self->files[first], &self->memory, why);
    if (self->joined != NULL) {
        self->join = join_axis_of(&self->joined->variable);
    }
    return self->joined != NULL;
}

/* A coordinate that the files do not all share is marked by losing its element. */
static void merge_types(const collection *self, description *joined, const description *part)
{
    mr_variable *variable = &joined->variable;
    variable->element = element_common(1U << variable->element | 1U << part->variable.element);
    variable->unmasked = element_common(1U << variable->unmasked | 1U << part->variable.unmasked);
    variable->masked |= part->variable.masked;
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        mr_variable *ours = (mr_variable *)&variable->coordinates[i];
        const mr_variable *theirs = mr_variable_coordinate(&part->variable, ours->name);
        if (theirs == NULL || ours->element == 0) {
            ours->element = 0;
            continue;
        }
        bool is_same = joined->digests[i] == part->digests[theirs - part->variable.coordinates] &&
                       (ours->dimensions > 0 || units_are_same(mr_variable_text(ours, "units"),
                                                               mr_variable_text(theirs, "units")));
        if (join_axis_in(&self->join, ours) >= 0) {
            ours->element = ours->element == theirs->element ? ours->element : MR_F64;
        } else if (!is_same) {
            ours->element = 0;
        }
    }
}

static bool place_files(collection *self, failure *why)
{
    size_t datasets = self->format->datasets->count;
    uint64_t length = 0;
    bool ok = true;
    for (input_file *file = self->files; ok && file < self->files + self->count; file++) {
        arena memory = {0};
        const description *part = file_summary_decode(file, datasets, &memory, why);
        ok = part != NULL;
        for (size_t i = 0; ok && i < datasets; i++) {
            /* The first file may have changed since it was probed. */
            ok = file_summary_compare(&self->join, &self->joined[i], self->files->path, &part[i],
                                      file->path, why);
            merge_types(self, &self->joined[i], &part[i]);
        }
        file->joined = (joined_place){.axis = self->join.axis, .start = length};
        length += ok && self->join.name != NULL ? part->variable.shape[self->join.axis] : 0;
        arena_free(&memory);
    }
    for (size_t i = 0; i < self->count; i++) {
        self->files[i].joined.length = length;
    }
    return ok;
}

static void lengthen(const collection *self, mr_variable *variable)
{
    int axis = join_axis_in(&self->join, variable);
    if (axis >= 0) {
        ((uint64_t *)variable->shape)[axis] = self->files->joined.length;
    }
}

/* Gives a dataset its joined shape, and room for the coordinates that fit in the budget. */
static void make_room(collection *self, mr_variable *variable)
{
    mr_variable *coordinates = (mr_variable *)variable->coordinates;
    size_t kept = 0;
    lengthen(self, variable);
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        mr_variable coordinate = coordinates[i];
        if (coordinate.element == 0) {
            continue;
        }
        lengthen(self, &coordinate);
        uint64_t count = shape_volume(coordinate.dimensions, coordinate.shape);
        size_t size = element_size(coordinate.element);
        size_t with_time = size + variable_time_units(&coordinate).is_time * sizeof(mr_time);
        if (coordinate.data == NULL || count > self->budget / with_time) {
            coordinate.data = NULL;
        } else if (join_axis_in(&self->join, &coordinate) >= 0) {
            coordinate.data = arena_allocate(&self->memory, count, size);
        }
        self->budget -= coordinate.data != NULL ? count * with_time : 0;
        coordinates[kept++] = coordinate;
    }
    variable->coordinate_count = kept;
}

static void copy_values(collection *self, const mr_variable *part, size_t from, size_t count,
                        const mr_variable *joined, size_t to)
{
    size_t size = element_size(part->element);
    const char *values = (const char *)part->data + from * size;
    void *out = (char *)joined->data + to * element_size(joined->element);
    if (joined->element == MR_STRING) {
        for (size_t i = 0; i < count; i++) {
            ((const char **)out)[i] =
                arena_copy(&self->memory, mr_string(((const char *const *)values)[i]));
        }
    } else if (joined->element == part->element) {
        memcpy(out, values, count * size);
    } else {
        elements_to_doubles(part->element, values, 1, count, out);
    }
}

static void copy_part(collection *self, const input_file *file, const mr_variable *part,
                      const mr_variable *joined)
{
    unsigned axis = (unsigned)join_axis_in(&self->join, joined);
    uint64_t inner = shape_volume(joined->dimensions - axis - 1, joined->shape + axis + 1);
    uint64_t run = part->shape[axis] * inner;
    cf_units from = variable_time_units(part);
    cf_units to = variable_time_units(joined);
    bool converts = to.is_time && !cf_units_equal(&from, &to);
    for (uint64_t outer = 0; outer < shape_volume(axis, joined->shape); outer++) {
        uint64_t first = (outer * joined->shape[axis] + file->joined.start) * inner;
        copy_values(self, part, outer * run, run, joined, first);
        for (uint64_t i = first; converts && i < first + run; i++) {
            double *value = (double *)joined->data + i;
            cf_instant instant = 0;
            *value = cf_units_instant(&from, *value, &instant) ? cf_units_value(&to, instant) : NAN;
        }
    }
}

/* A file is read again for coordinates that were too large for its summary. */
static bool take_coordinates(collection *self, const input_file *file, failure *why)
{
    size_t datasets = self->format->datasets->count;
    arena memory = {0};
    const description *parts = file_summary_decode(file, datasets, &memory, why);
    const description *in_full = NULL;
    bool ok = parts != NULL;
    for (size_t i = 0; ok && i < datasets; i++) {
        const mr_variable *variable = &self->joined[i].variable;
        for (size_t j = 0; ok && j < variable->coordinate_count; j++) {
            mr_variable *joined = (mr_variable *)&variable->coordinates[j];
            int axis = join_axis_in(&self->join, joined);
            if (joined->data == NULL || axis < 0) {
                continue;
            }
            const mr_variable *probed = mr_variable_coordinate(&parts[i].variable, joined->name);
            const mr_variable *part = probed;
            if (part->data == NULL && is_here(file)) {
                in_full = in_full != NULL ? in_full : describe_file(self, file, &memory, why);
                part = in_full != NULL ? mr_variable_coordinate(&in_full[i].variable, joined->name)
                                       : NULL;
                ok = (part != NULL && part->element == probed->element &&
                      part->dimensions == probed->dimensions &&
                      memcmp(part->shape, probed->shape, part->dimensions * sizeof(uint64_t)) ==
                          0) ||
                     input_file_refuse_changed(file, why);
            }
            if (ok && part->data != NULL) {
                copy_part(self, file, part, joined);
            } else {
                joined->data = NULL;
            }
        }
    }
    arena_free(&memory);
    return ok;
}

static void decode_times(collection *self, mr_variable *coordinate)
{
    cf_units units = variable_time_units(coordinate);
    size_t count = shape_volume(coordinate->dimensions, coordinate->shape);
    mr_time *times = units.is_time && coordinate->data != NULL
                         ? arena_allocate(&self->memory, count, sizeof *times)
                         : NULL;
    for (size_t i = 0; times != NULL && i < count; i++) {
        cf_instant instant = 0;
        if (cf_units_instant(&units, ((const double *)coordinate->data)[i], &instant)) {
            times[i] = cf_calendar_time(units.calendar, instant);
        }
    }
    coordinate->times = times;
}

static bool build(collection *self, buffer *out, failure *why)
{
    size_t datasets = self->format->datasets->count;
    for (size_t i = 0; i < datasets; i++) {
        make_room(self, &self->joined[i].variable);
    }
    bool ok = true;
    for (size_t i = 0; ok && !self->memory.failed && i < self->count; i++) {
        ok = take_coordinates(self, &self->files[i], why);
    }
    buffer_put_u64(out, datasets);
    for (size_t i = 0; ok && !self->memory.failed && i < datasets; i++) {
        const mr_variable *variable = &self->joined[i].variable;
        for (size_t j = 0; j < variable->coordinate_count; j++) {
            decode_times(self, (mr_variable *)&variable->coordinates[j]);
        }
        variable_encode(variable, out);
    }
    return ok && (!self->memory.failed || fail_memory(why)) && buffer_check(out, why);
}

bool collection_join(input_file *files, size_t count, const input_format *format, buffer *out,
                     failure *why)
{
    if (count == 0) {
        return refuse(why, "there is no file to read the dataset %s from",
                      format->datasets->items[0]);
    }
    collection self = {.format = format, .files = files, .count = count};
    self.budget = format->size_limit;
    bool ok = compare_files(&self, why) && collection_sort(files, count, why) &&
              describe_first(&self, why) && place_files(&self, why) && build(&self, out, why);
    arena_free(&self.memory);
    return ok;
}
