/* How MATLAB 7.3 lays its arrays out in HDF5. Text and objects are stored as integers, and an empty
 * array as the list of its dimensions. Octave does the latter too. */
#include "base/array.h"
#include "hdf5/dataset_handle.h"

static mr_element element_of_class(const char *name)
{
    static const struct {
        const char *name;
        mr_element element;
    } CLASSES[] = {
        {"double", MR_F64}, {"single", MR_F32}, {"logical", MR_U8}, {"canonical empty", MR_F64},
        {"int8", MR_I8},    {"int16", MR_I16},  {"int32", MR_I32},  {"int64", MR_I64},
        {"uint8", MR_U8},   {"uint16", MR_U16}, {"uint32", MR_U32}, {"uint64", MR_U64},
    };
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++) {
        if (strcmp(name, CLASSES[i].name) == 0) {
            return CLASSES[i].element;
        }
    }
    return 0;
}

/* Reverses the dimensions, as they are in the dataset of an array that is not empty. */
static bool make_empty(dataset *opened, mr_element element, failure *why)
{
    uint64_t listed[MOST_DIMENSIONS];
    uint64_t count = opened->layout.count;
    dataset_layout empty = {.dimensions = count <= MOST_DIMENSIONS ? (unsigned)count : 0};
    bool ok = empty.dimensions == 0 ||
              H5Dread(opened->id, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, listed) >= 0;
    bool has_zero = false;
    for (unsigned i = 0; ok && i < empty.dimensions; i++) {
        empty.shape[i] = empty.stored_shape[i] = listed[empty.dimensions - 1 - i];
        empty.chunk[i] = 1;
        has_zero |= empty.shape[i] == 0;
    }
    opened->layout = has_zero ? empty : (dataset_layout){.dimensions = 2, .chunk = {1, 1}};
    return dataset_check_call(opened, ok, why) &&
           dataset_set_type(opened, dataset_memory_type(element), why);
}

bool dataset_apply_matlab(dataset *opened, bool raw, failure *why)
{
    const char *class = attribute_text(dataset_find_attribute(opened, "MATLAB_class"));
    const mr_attribute *empty = dataset_find_attribute(opened, "MATLAB_empty");
    empty = empty != NULL ? empty : dataset_find_attribute(opened, "OCTAVE_EMPTY_MATRIX");
    mr_element element = class != NULL ? element_of_class(class) : 0;
    if (class != NULL && element == 0 && !raw) {
        return refuse(why, "%s: %s is of the MATLAB class %s, which is not an array of numbers",
                      opened->path, opened->name, class);
    }
    return empty == NULL || empty->element == MR_STRING ||
           element_at(empty->element, empty->data, 0) == 0 ||
           make_empty(opened, element != 0 ? element : MR_F64, why);
}
