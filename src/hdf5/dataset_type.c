/* The type of a dataset's elements: its fields, and how they lie in memory. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/dataset_handle.h"

typedef struct field_list {
    dataset *opened;
    dataset_field *items;
    size_t count;
    size_t capacity;
    failure *why;
} field_list;

static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    if (type < 0 || H5Tset_fields(type, 15, 10, 5, 0, 10) < 0 || H5Tset_size(type, 2) < 0 ||
        H5Tset_ebias(type, 15) < 0) {
        h5_drop(type);
        return -1;
    }
    return type;
}

hid_t dataset_memory_type(mr_element element)
{
    const hid_t native[] = {
        [MR_I8] = H5T_NATIVE_INT8,    [MR_I16] = H5T_NATIVE_INT16,  [MR_I32] = H5T_NATIVE_INT32,
        [MR_I64] = H5T_NATIVE_INT64,  [MR_U8] = H5T_NATIVE_UINT8,   [MR_U16] = H5T_NATIVE_UINT16,
        [MR_U32] = H5T_NATIVE_UINT32, [MR_U64] = H5T_NATIVE_UINT64, [MR_F32] = H5T_NATIVE_FLOAT,
        [MR_F64] = H5T_NATIVE_DOUBLE,
    };
    return element == MR_F16 ? half_type() : H5Tcopy(native[element]);
}

mr_element dataset_element_of(hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    size_t place = 0;
    size_t exponent_bits = 0;
    size_t fraction_bits = 0;
    if (kind == H5T_STRING) {
        return MR_STRING;
    }
    if (size > 8) {
        return 0;
    }
    if (kind == H5T_INTEGER || kind == H5T_ENUM) {
        int narrowest = H5Tget_sign(type) == H5T_SGN_NONE ? MR_U8 : MR_I8;
        return (mr_element)(narrowest + (size > 1) + (size > 2) + (size > 4));
    }
    if (kind != H5T_FLOAT ||
        H5Tget_fields(type, &place, &place, &exponent_bits, &place, &fraction_bits) < 0) {
        return 0;
    }
    if (exponent_bits == 5 && fraction_bits == 10) {
        return MR_F16;
    }
    return exponent_bits <= 8 && fraction_bits <= 23 ? MR_F32 : MR_F64;
}

/* h5py stores a bool as an enumeration of FALSE and TRUE. */
static bool is_bool(hid_t type)
{
    return H5Tget_class(type) == H5T_ENUM && H5Tget_size(type) == 1 && H5Tget_nmembers(type) == 2 &&
           H5Tget_member_index(type, "FALSE") >= 0 && H5Tget_member_index(type, "TRUE") >= 0;
}

/* Describes a value that is not compound, and returns its type in memory. */
static hid_t describe_value(hid_t type, dataset_field *field)
{
    if (H5Tget_class(type) == H5T_ARRAY) {
        hsize_t shape[MOST_DIMENSIONS];
        int dimensions = H5Tget_array_dims2(type, shape);
        hid_t stored = H5Tget_super(type);
        hid_t item = stored >= 0 && dimensions > 0 ? describe_value(stored, field) : -1;
        hid_t array = item >= 0 ? H5Tarray_create2(item, (unsigned)dimensions, shape) : -1;
        field->length = H5Tget_size(array) / max_u64(field->size, 1);
        field->element = element_is_number(field->element) ? field->element : 0;
        h5_drop(item);
        h5_drop(stored);
        return array;
    }
    field->element = dataset_element_of(type);
    field->is_bool = is_bool(type);
    field->is_pointer = field->element == MR_STRING && H5Tis_variable_str(type) > 0;
    field->padding =
        field->element == MR_STRING && H5Tget_strpad(type) == H5T_STR_SPACEPAD ? ' ' : '\0';
    hid_t in_memory =
        element_is_number(field->element) ? dataset_memory_type(field->element) : H5Tcopy(type);
    field->size = H5Tget_size(in_memory);
    return in_memory;
}

static hid_t add_fields(field_list *list, hid_t type, const char *name, size_t offset);

static const char *member_path(arena *memory, const char *outer, const char *member)
{
    size_t size = (outer != NULL ? strlen(outer) + 1 : 0) + strlen(member) + 1;
    char *path = arena_allocate(memory, size, 1);
    if (path != NULL) {
        snprintf(path, size, "%s%s%s", outer != NULL ? outer : "", outer != NULL ? "." : "",
                 member);
    }
    return path;
}

/* Members keep their places where they can, so that reading needs no conversion. */
static hid_t add_members(field_list *list, hid_t type, const char *name, size_t offset)
{
    int count = H5Tget_nmembers(type);
    hid_t compound = count >= 0 ? H5Tcreate(H5T_COMPOUND, H5Tget_size(type)) : -1;
    bool ok = compound >= 0;
    size_t end = 0;
    for (unsigned i = 0; ok && i < (unsigned)count; i++) {
        char *member = H5Tget_member_name(type, i);
        const char *path = member != NULL ? member_path(&list->opened->memory, name, member) : NULL;
        hid_t stored = path != NULL ? H5Tget_member_type(type, i) : -1;
        size_t place = max_u64(H5Tget_member_offset(type, i), end);
        hid_t in_memory = stored >= 0 ? add_fields(list, stored, path, offset + place) : -1;
        end = place + H5Tget_size(in_memory);
        ok = in_memory >= 0 && (end <= H5Tget_size(compound) || H5Tset_size(compound, end) >= 0) &&
             H5Tinsert(compound, member, place, in_memory) >= 0;
        h5_drop(in_memory);
        h5_drop(stored);
        H5free_memory(member);
    }
    if (!ok) {
        h5_drop(compound);
    }
    return ok ? compound : -1;
}

/* Returns the type in memory. */
static hid_t add_fields(field_list *list, hid_t type, const char *name, size_t offset)
{
    if (H5Tget_class(type) == H5T_COMPOUND) {
        return add_members(list, type, name, offset);
    }
    dataset_field field = {.name = name, .offset = offset};
    hid_t in_memory = describe_value(type, &field);
    list->opened->layout.has_pointers |= field.is_pointer || field.element == 0;
    if (!ARRAY_APPEND(list->items, list->count, list->capacity, field, list->why)) {
        h5_drop(in_memory);
        return -1;
    }
    return in_memory;
}

bool dataset_set_type(dataset *opened, hid_t type, failure *why)
{
    dataset_layout *layout = &opened->layout;
    field_list list = {.opened = opened, .why = why};
    h5_drop(opened->memory_type);
    opened->memory_type = type >= 0 ? add_fields(&list, type, NULL, 0) : -1;
    layout->fields = (const void *)arena_copy(
        &opened->memory, mr_bytes_of(list.items, list.count * sizeof *list.items));
    layout->field_count = list.count;
    free(list.items);
    bool ok = dataset_check_call(opened, opened->memory_type >= 0 && list.count > 0, why);
    layout->element_size = H5Tget_size(opened->memory_type);
    layout->has_raw_chunks = ok && !layout->has_pointers && H5Tequal(type, opened->memory_type) > 0;
    h5_drop(type);
    return ok;
}
