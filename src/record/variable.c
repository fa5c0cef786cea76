#include "record/variable.h"

#include <stdlib.h>

const mr_attribute *attribute_named(const mr_attribute *attributes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(attributes[i].name, name) == 0) {
            return &attributes[i];
        }
    }
    return NULL;
}

const char *attribute_text(const mr_attribute *attribute)
{
    return attribute != NULL && attribute->element == MR_STRING && attribute->count == 1
               ? *(const char *const *)attribute->data
               : NULL;
}

int variable_find_dimension(const mr_variable *variable, const char *name)
{
    for (unsigned i = 0; i < variable->dimensions; i++) {
        if (strcmp(variable->dimension_names[i], name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

int mr_variable_axis(const mr_variable *variable, const char *dimension)
{
    int named = variable_find_dimension(variable, dimension);
    char *end = NULL;
    long number = strtol(dimension, &end, 10);
    long count = variable->dimensions;
    if (named >= 0 || end == dimension || *end != '\0' || number >= count || number < -count) {
        return named;
    }
    return (int)(number < 0 ? number + count : number);
}

const char *mr_variable_text(const mr_variable *variable, const char *attribute)
{
    return attribute_text(
        attribute_named(variable->attributes, variable->attribute_count, attribute));
}

const mr_variable *mr_variable_coordinate(const mr_variable *variable, const char *name)
{
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        if (strcmp(variable->coordinates[i].name, name) == 0) {
            return &variable->coordinates[i];
        }
    }
    return NULL;
}

/* The coordinates of dimensions come first in the list. */
const mr_variable *mr_variable_time(const mr_variable *variable)
{
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        const mr_variable *coordinate = &variable->coordinates[i];
        if (coordinate->times != NULL && coordinate->dimensions == 1 &&
            variable_find_dimension(variable, coordinate->dimension_names[0]) >= 0) {
            return coordinate;
        }
    }
    return NULL;
}

/* CF allows degrees_north, degree_north, degrees_N, degree_N, degreesN and degreeN. */
static char direction_of(const char *units)
{
    if (strncmp(units, "degree", 6) != 0) {
        return 0;
    }
    units += 6 + strspn(units + 6, "s_ ");
    if (strcmp(units, "north") == 0 || strcmp(units, "N") == 0) {
        return 'N';
    }
    return strcmp(units, "east") == 0 || strcmp(units, "E") == 0 ? 'E' : 0;
}

bool units_are_same(const char *a, const char *b)
{
    a = a != NULL ? a + strspn(a, " ") : "";
    b = b != NULL ? b + strspn(b, " ") : "";
    if (direction_of(a) != 0) {
        return direction_of(a) == direction_of(b);
    }
    for (; *a != '\0' && *a == *b; a++) {
        b++;
    }
    return a[strspn(a, " ")] == '\0' && b[strspn(b, " ")] == '\0';
}

static void put_items(buffer *out, const void *items, size_t count, size_t item_size)
{
    buffer_put_u64(out, items != NULL);
    if (items != NULL) {
        buffer_put_bytes(out, mr_bytes_of(items, count * item_size));
    }
}

static void *take_items(cursor *in, arena *memory, size_t count, size_t item_size)
{
    if (cursor_u64(in) == 0) {
        return NULL;
    }
    mr_bytes bytes = cursor_bytes(in);
    in->failed |= bytes.size != count * item_size;
    return arena_copy(memory, bytes);
}

static void put_elements(buffer *out, mr_element element, const void *data, size_t count)
{
    if (element != MR_STRING) {
        put_items(out, data, count, element_size(element));
        return;
    }
    buffer_put_u64(out, data != NULL);
    for (size_t i = 0; data != NULL && i < count; i++) {
        buffer_put_string(out, ((const char *const *)data)[i]);
    }
}

static const char *take_string(cursor *in, arena *memory)
{
    return arena_copy(memory, mr_string(cursor_string(in)));
}

static const void *take_elements(cursor *in, arena *memory, mr_element element, size_t count)
{
    if (element != MR_STRING) {
        return take_items(in, memory, count, element_size(element));
    }
    const char **strings =
        cursor_u64(in) != 0 ? arena_allocate(memory, count, sizeof *strings) : NULL;
    for (size_t i = 0; strings != NULL && i < count; i++) {
        strings[i] = take_string(in, memory);
    }
    return strings;
}

static mr_element take_element(cursor *in)
{
    uint64_t element = cursor_u64(in);
    in->failed |= element < MR_I8 || element > MR_STRING;
    return in->failed ? MR_I8 : (mr_element)element;
}

void variable_encode(const mr_variable *variable, buffer *out)
{
    buffer_put_string(out, variable->name);
    buffer_put_u64(out, variable->element);
    buffer_put_u64(out, variable->masked);
    buffer_put_u64(out, variable->unmasked);
    buffer_put_u64(out, variable->dimensions);
    put_elements(out, MR_STRING, variable->dimension_names, variable->dimensions);
    put_elements(out, MR_U64, variable->shape, variable->dimensions);
    put_elements(out, MR_U64, variable->chunk, variable->dimensions);
    buffer_put_u64(out, variable->attribute_count);
    for (size_t i = 0; i < variable->attribute_count; i++) {
        const mr_attribute *attribute = &variable->attributes[i];
        buffer_put_string(out, attribute->name);
        buffer_put_u64(out, attribute->element);
        buffer_put_u64(out, attribute->count);
        put_elements(out, attribute->element, attribute->data, attribute->count);
    }
    size_t count = shape_volume(variable->dimensions, variable->shape);
    put_elements(out, variable->element, variable->data, count);
    put_items(out, variable->times, count, sizeof(mr_time));
    buffer_put_u64(out, variable->coordinate_count);
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        variable_encode(&variable->coordinates[i], out);
    }
}

mr_variable variable_decode(cursor *in, arena *memory)
{
    mr_variable variable = {.name = take_string(in, memory)};
    variable.element = take_element(in);
    variable.masked = cursor_u64(in) != 0;
    variable.unmasked = (mr_element)cursor_u32(in);
    variable.dimensions = (unsigned)cursor_count(in);
    variable.dimension_names = take_elements(in, memory, MR_STRING, variable.dimensions);
    variable.shape = take_elements(in, memory, MR_U64, variable.dimensions);
    variable.chunk = take_elements(in, memory, MR_U64, variable.dimensions);
    variable.attribute_count = cursor_count(in);
    mr_attribute *attributes = arena_allocate(memory, variable.attribute_count, sizeof *attributes);
    for (size_t i = 0; attributes != NULL && i < variable.attribute_count; i++) {
        attributes[i].name = take_string(in, memory);
        attributes[i].element = take_element(in);
        attributes[i].count = cursor_count(in);
        attributes[i].data = take_elements(in, memory, attributes[i].element, attributes[i].count);
    }
    variable.attributes = attributes;
    if (in->failed || memory->failed) {
        return variable;
    }
    size_t count = shape_volume(variable.dimensions, variable.shape);
    variable.data = take_elements(in, memory, variable.element, count);
    variable.times = take_items(in, memory, count, sizeof(mr_time));
    variable.coordinate_count = cursor_count(in);
    mr_variable *coordinates =
        arena_allocate(memory, variable.coordinate_count, sizeof *coordinates);
    for (size_t i = 0; coordinates != NULL && i < variable.coordinate_count; i++) {
        coordinates[i] = variable_decode(in, memory);
    }
    variable.coordinates = coordinates;
    return variable;
}

bool variable_copy(const mr_variable *variable, arena *memory, mr_variable *copy, failure *why)
{
    buffer encoded = {0};
    variable_encode(variable, &encoded);
    cursor in = cursor_over(buffer_bytes(&encoded));
    *copy = variable_decode(&in, memory);
    bool ok = buffer_check(&encoded, why) && (!memory->failed || fail_memory(why));
    buffer_free(&encoded);
    return ok;
}
