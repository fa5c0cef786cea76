/* The attributes of a dataset that hold numbers or text. */
#include "base/array.h"
#include "hdf5/dataset_handle.h"

typedef struct attribute_list {
    arena *memory;
    mr_attribute *items;
    size_t count;
    size_t capacity;
} attribute_list;

static bool read_strings(hid_t id, hid_t type, size_t count, char **strings, arena *memory)
{
    if (H5Tis_variable_str(type) > 0) {
        bool ok = H5Aread(id, type, (void *)strings) >= 0;
        for (size_t i = 0; ok && i < count; i++) {
            char *text = strings[i];
            strings[i] = arena_copy(memory, mr_string(text != NULL ? text : ""));
            H5free_memory(text);
        }
        return ok;
    }
    size_t size = H5Tget_size(type) + 1;
    char *text = arena_allocate(memory, count, size);
    hid_t ended = H5Tcopy(type);
    bool ok = text != NULL && ended >= 0 && H5Tset_size(ended, size) >= 0 &&
              H5Tset_strpad(ended, H5T_STR_NULLTERM) >= 0 && H5Aread(id, ended, text) >= 0;
    for (size_t i = 0; ok && i < count; i++) {
        strings[i] = text + i * size;
    }
    h5_drop(ended);
    return ok;
}

static bool read_numbers(hid_t id, mr_element element, void *numbers)
{
    hid_t type = dataset_memory_type(element);
    bool ok = type >= 0 && H5Aread(id, type, numbers) >= 0;
    h5_drop(type);
    return ok;
}

static bool read_value(attribute_list *list, const char *name, hid_t id, hid_t type, size_t count)
{
    mr_element element = dataset_element_of(type);
    if (element == 0 && H5Tget_class(type) != H5T_FLOAT) {
        return true;
    }
    element = element == 0 ? MR_F64 : element == MR_F16 ? MR_F32 : element;
    void *data = arena_allocate(list->memory, count, element_size(element));
    list->items[list->count++] =
        (mr_attribute){arena_copy(list->memory, mr_string(name)), element, data, count};
    return data != NULL && (element == MR_STRING ? read_strings(id, type, count, data, list->memory)
                                                 : read_numbers(id, element, data));
}

static herr_t add_attribute(hid_t owner, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    attribute_list *list = context;
    hid_t id = list->count < list->capacity ? H5Aopen(owner, name, H5P_DEFAULT) : -1;
    hid_t type = id >= 0 ? H5Aget_type(id) : -1;
    hid_t space = type >= 0 ? H5Aget_space(id) : -1;
    hssize_t count = space >= 0 ? H5Sget_simple_extent_npoints(space) : -1;
    bool ok = count == 0 || (count > 0 && read_value(list, name, id, type, (size_t)count));
    h5_drop(space);
    h5_drop(type);
    h5_drop(id);
    return ok ? 0 : -1;
}

static herr_t count_attribute(hid_t owner, const char *name, const H5A_info_t *info, void *count)
{
    (void)owner;
    (void)name;
    (void)info;
    ++*(size_t *)count;
    return 0;
}

bool dataset_read_attributes(dataset *opened, failure *why)
{
    attribute_list list = {.memory = &opened->memory};
    unsigned tracking = 0;
    bool ok = H5Pget_attr_creation_order(opened->creation, &tracking) >= 0 &&
              H5Aiterate2(opened->id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, count_attribute,
                          &list.capacity) >= 0;
    list.items = arena_allocate(list.memory, list.capacity, sizeof *list.items);
    ok = ok && list.items != NULL &&
         H5Aiterate2(opened->id, tracking != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC,
                     NULL, add_attribute, &list) >= 0;
    opened->layout.attributes = list.items;
    opened->layout.attribute_count = list.count;
    return dataset_check_call(opened, ok, why);
}

const mr_attribute *dataset_find_attribute(const dataset *opened, const char *name)
{
    return attribute_named(opened->layout.attributes, opened->layout.attribute_count, name);
}
