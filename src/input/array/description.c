#include "input/array/description.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "input/array/box.h"
#include "input/array/chunk_cache.h"

enum {
    MOST_COORDINATES = 256,
    VALUES_AT_ONCE = 8192
};

typedef struct describing {
    description_request *request;
    const array_source *source;
    mr_variable *dataset;
    mr_variable *coordinates;
    uint64_t *digests;
    const char *paths[MOST_COORDINATES];
    chunk_cache cache;
    buffer decoded;
    double *doubles;
} describing;

cf_units variable_time_units(const mr_variable *coordinate)
{
    cf_units units = {0};
    if (element_is_number(coordinate->element)) {
        cf_units_parse(mr_variable_text(coordinate, "units"),
                       mr_variable_text(coordinate, "calendar"), &units, &(failure){0});
    }
    return units;
}

bool is_name_of_time(const char *name)
{
    return strncasecmp(name, "time", 4) == 0;
}

/* What HDF5 and NetCDF keep for themselves, and would not show to a user. */
static bool is_internal(const char *name)
{
    static const char *const NAMES[] = {
        "CLASS",          "NAME",          "DIMENSION_LABELS",    "DIMENSION_LIST",
        "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_nc3_strict"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(name, NAMES[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* Bounds have the units and calendar of their `owner`, unless they say otherwise. */
static size_t list_attributes(const dataset_layout *layout, bool raw, const mr_variable *owner,
                              mr_attribute *listed)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->attribute_count; i++) {
        const char *name = layout->attributes[i].name;
        if (!is_internal(name) && (raw || !cf_consumes_attribute(name))) {
            listed[count++] = layout->attributes[i];
        }
    }
    for (int i = 0; owner != NULL && i < 2; i++) {
        const char *name = i == 0 ? "units" : "calendar";
        const mr_attribute *given =
            attribute_named(owner->attributes, owner->attribute_count, name);
        if (given != NULL && attribute_named(listed, count, name) == NULL) {
            listed[count++] = *given;
        }
    }
    return count;
}

/* An axis takes the name of the one in `reference` that it matches. */
static bool describe_source(arena *memory, const array_source *source, bool raw,
                            const char *const *reference, const int *axes, const mr_variable *owner,
                            mr_variable *variable, failure *why)
{
    const dataset_layout *layout = &source->layout;
    const char *names[MOST_DIMENSIONS];
    char numbered[MOST_DIMENSIONS][16];
    unsigned dimensions = layout->dimensions - source_has_characters(source);
    for (unsigned i = 0; i < dimensions; i++) {
        snprintf(numbered[i], sizeof numbered[i], "dim_%u", i);
        names[i] = source->dimensions[i].name != NULL ? source->dimensions[i].name : numbered[i];
        names[i] = reference != NULL && axes[i] != OWN_AXIS ? reference[axes[i]] : names[i];
    }
    mr_attribute *attributes = array_new(layout->attribute_count + 2, sizeof *attributes, why);
    if (attributes == NULL) {
        return false;
    }
    mr_variable borrowed = {
        .name = last_path_part(source->name),
        .element = source_element(source),
        .masked = source->decoder.declares_missing,
        .unmasked = source->decoder.is_needed && !source->decoder.is_packed
                        ? source->decoder.stored
                        : source_element(source),
        .dimensions = dimensions,
        .dimension_names = names,
        .shape = layout->shape,
        .attributes = attributes,
        .attribute_count = list_attributes(layout, raw, owner, attributes),
        .chunk = layout->is_chunked ? layout->chunk : NULL,
    };
    bool ok = variable_copy(&borrowed, memory, variable, why);
    free(attributes);
    return ok;
}

static void take_strings(describing *self, const array_source *source, const char *stored,
                         size_t count, const char **kept, uint64_t *digest)
{
    dataset_field field = *source->layout.fields;
    if (source_has_characters(source)) {
        field.size = source->layout.shape[source->layout.dimensions - 1];
        count /= field.size;
    }
    for (size_t i = 0; i < count; i++) {
        mr_bytes text = field_text(&field, stored + i * field.size);
        *digest = hash_bytes(text, *digest);
        if (kept != NULL) {
            kept[i] = arena_copy(self->request->memory, text);
        }
    }
}

/* The digest is of doubles, so that the type in which a grid is stored does not count. */
static void take_numbers(describing *self, const mr_array *block, mr_element element, char *kept,
                         uint64_t *digest)
{
    double *doubles = self->doubles;
    elements_to_doubles(block->element, block->data, 1, block->count, doubles);
    for (size_t i = 0; i < block->count; i++) {
        bool is_missing = isnan(doubles[i]) || (block->missing != NULL && block->missing[i]);
        doubles[i] = is_missing ? NAN : doubles[i] + 0.0;
    }
    *digest = hash_bytes(mr_bytes_of(doubles, block->count * sizeof *doubles), *digest);
    if (kept != NULL) {
        memcpy(kept, element == MR_F64 ? doubles : block->data,
               block->count * element_size(element));
    }
}

static bool read_values(describing *self, array_source *source, mr_variable *coordinate,
                        uint64_t *digest, failure *why)
{
    description_request *request = self->request;
    const dataset_layout *layout = &source->layout;
    bool is_time = variable_time_units(coordinate).is_time;
    coordinate->element = is_time ? MR_F64 : coordinate->element;
    uint64_t count = shape_volume(coordinate->dimensions, coordinate->shape);
    uint64_t per_value = count > 0 ? layout->count / count : 1;
    size_t size = element_size(coordinate->element);
    uint64_t bytes =
        count * size + (coordinate->element == MR_STRING) * layout->count * layout->element_size;
    bool may_order = is_time || is_name_of_time(coordinate->name);
    char *kept = NULL;
    if (bytes <= request->budget && (may_order || bytes <= request->most_bytes) && per_value > 0) {
        request->budget -= bytes;
        coordinate->data = kept = arena_allocate(request->memory, count, size);
    }
    size_t limit = request->format->size_limit;
    uint64_t newest = 0;
    bool ok =
        source_check(source, 0, UINT64_MAX, limit, &newest, why) &&
        chunk_cache_attach(&self->cache, source, NULL, (cache_limits){limit, limit, NULL}, why);
    array_box whole = box_of_shape(layout->shape);
    for (uint64_t done = 0; ok && done < layout->count; done += count) {
        array_box box =
            box_part(layout->dimensions, &whole, done, max_u64(VALUES_AT_ONCE, per_value));
        count = shape_volume(layout->dimensions, box.shape);
        const char *stored = chunk_cache_read(&self->cache, &box, why);
        char *out = kept != NULL ? kept + done / per_value * size : NULL;
        mr_array block;
        ok = stored != NULL && source_decode(source, &box, stored, &self->decoded, &block, why);
        if (ok && coordinate->element == MR_STRING) {
            take_strings(self, source, stored, count, (const char **)out, digest);
        } else if (ok) {
            take_numbers(self, &block, coordinate->element, out, digest);
        }
    }
    return ok;
}

/* A variable that does not fit the dataset is no coordinate of it. Only bounds have an axis of
 * their own. */
static bool fits(const describing *self, const array_source *source, int axis, bool is_bounds,
                 int *axes)
{
    unsigned dimensions = source->layout.dimensions - source_has_characters(source);
    if (axis >= 0) {
        axes[0] = axis;
        return dimensions == 1 && source->layout.shape[0] == self->dataset->shape[axis];
    }
    bool matches = match_axes(self->source, source, dimensions, axes);
    unsigned own = 0;
    for (unsigned i = 0; i < dimensions; i++) {
        axes[i] = matches ? axes[i] : OWN_AXIS;
        own += axes[i] == OWN_AXIS;
    }
    return own <= is_bounds;
}

/* `axis` is the one whose values it holds, or -1. */
static bool add_coordinate(describing *self, const char *path, int axis, const mr_variable *owner,
                           failure *why)
{
    size_t number = self->dataset->coordinate_count;
    if (number == MOST_COORDINATES ||
        mr_variable_coordinate(self->dataset, last_path_part(path)) != NULL) {
        return true;
    }
    mr_variable *coordinate = &self->coordinates[number];
    array_source source;
    int axes[MOST_DIMENSIONS] = {0};
    bool ok = source_open(&source, self->source->path, self->source, path, false, why) &&
              source_name_dimensions(&source, why);
    if (ok && source_element(&source) != 0 && fits(self, &source, axis, owner != NULL, axes)) {
        self->paths[self->dataset->coordinate_count++] = path;
        ok = describe_source(self->request->memory, &source, false, self->dataset->dimension_names,
                             axes, owner, coordinate, why) &&
             read_values(self, &source, coordinate, &self->digests[number], why);
        cf_units units;
        if (ok && axis >= 0 &&
            !cf_units_parse(mr_variable_text(coordinate, "units"),
                            mr_variable_text(coordinate, "calendar"), &units, why)) {
            ok = fail_within(why, "%s: cannot decode the times in %s", source.path, path);
        }
    }
    source_close(&source);
    return ok;
}

/* Looks in the group of the variable at `from`, and then in those above it. */
static const char *find_path(describing *self, const char *from, mr_bytes name)
{
    size_t group = name.data[0] != '/' ? (size_t)(last_path_part(from) - from) : 0;
    char *path = arena_allocate(self->request->memory, group + name.size + 1, 1);
    while (path != NULL) {
        snprintf(path, group + name.size + 1, "%.*s%.*s", (int)group, from, (int)name.size,
                 name.data);
        if (source_exists(self->source, path)) {
            return path;
        }
        if (group == 0) {
            break;
        }
        do {
            group--;
        } while (group > 0 && from[group - 1] != '/');
    }
    return NULL;
}

/* Subsets of files often name variables that they no longer have. */
static bool add_listed(describing *self, const char *list, const char *from,
                       const mr_variable *owner, failure *why)
{
    static const char SEPARATORS[] = " \t\n,:";
    bool ok = true;
    while (ok && list != NULL && *(list += strspn(list, SEPARATORS)) != '\0') {
        size_t size = strcspn(list, SEPARATORS);
        const char *path = find_path(self, from, mr_bytes_of(list, size));
        ok = path == NULL || add_coordinate(self, path, -1, owner, why);
        list += size;
    }
    return ok;
}

static bool add_coordinates(describing *self, failure *why)
{
    const array_source *source = self->source;
    mr_variable *described = self->dataset;
    bool ok = true;
    for (unsigned i = 0; ok && i < described->dimensions; i++) {
        const char *path = source->dimensions[i].coordinate;
        ok = path == NULL || add_coordinate(self, path, (int)i, NULL, why);
    }
    ok = ok &&
         add_listed(self, mr_variable_text(described, "coordinates"), source->name, NULL, why) &&
         add_listed(self, mr_variable_text(described, "grid_mapping"), source->name, NULL, why);
    for (size_t i = 0, count = described->coordinate_count;
         ok && i < count && self->paths[i] != NULL; i++) {
        const mr_variable *owner = &self->coordinates[i];
        ok = add_listed(self, mr_variable_text(owner, "bounds"), self->paths[i], owner, why) &&
             add_listed(self, mr_variable_text(owner, "climatology"), self->paths[i], owner, why);
    }
    return ok;
}

static bool dataset_describe(const aligned_datasets *all, size_t number,
                             description_request *request, description *found, failure *why)
{
    arena *memory = request->memory;
    describing self = {
        .request = request,
        .source = &all->items[number].source,
        .dataset = &found[number].variable,
        .coordinates = arena_allocate(memory, MOST_COORDINATES, sizeof(mr_variable)),
        .digests = arena_allocate(memory, MOST_COORDINATES, sizeof(uint64_t)),
        .doubles = array_new(VALUES_AT_ONCE, sizeof(double), why),
    };
    found[number].digests = self.digests;
    bool ok =
        self.doubles != NULL && describe_source(memory, self.source, request->format->raw_values,
                                                number > 0 ? found->variable.dimension_names : NULL,
                                                all->items[number].axes, NULL, self.dataset, why);
    self.dataset->coordinates = self.coordinates;
    ok = ok && add_coordinates(&self, why) && (!memory->failed || fail_memory(why));
    chunk_cache_free(&self.cache);
    buffer_free(&self.decoded);
    free(self.doubles);
    return ok;
}

description *datasets_describe(const aligned_datasets *all, description_request request,
                               failure *why)
{
    description *found = arena_allocate(request.memory, all->count, sizeof *found);
    bool ok = found != NULL || fail_memory(why);
    for (size_t i = 0; ok && i < all->count; i++) {
        ok = dataset_describe(all, i, &request, found, why);
    }
    return ok ? found : NULL;
}
