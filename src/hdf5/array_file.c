#include "hdf5/array_file.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/internal.h"

enum {
    CHUNK_ELEMENTS = 64 * 1024, /* so that HDF5's cache holds the chunk being filled */
    DEFLATE_LEVEL = 1
};

static hid_t new_type(mr_element element)
{
    const hid_t numbers[] = {
        [MR_I8] = H5T_STD_I8LE,    [MR_I16] = H5T_STD_I16LE, [MR_I32] = H5T_STD_I32LE,
        [MR_I64] = H5T_STD_I64LE,  [MR_U8] = H5T_STD_U8LE,   [MR_U16] = H5T_STD_U16LE,
        [MR_U32] = H5T_STD_U32LE,  [MR_U64] = H5T_STD_U64LE, [MR_F16] = -1,
        [MR_F32] = H5T_IEEE_F32LE, [MR_F64] = H5T_IEEE_F64LE};
    return H5Tcopy(element == MR_STRING ? H5T_C_S1 : numbers[element]);
}

static hid_t new_space(const h5_array *array)
{
    hsize_t shape[MOST_DIMENSIONS];
    hsize_t most[MOST_DIMENSIONS];
    for (unsigned i = 0; i < array->dimensions; i++) {
        shape[i] = array->shape[i];
        most[i] = array->is_unlimited[i] ? H5S_UNLIMITED : shape[i];
    }
    return H5Screate_simple((int)array->dimensions, shape, most);
}

/* A chunk is a run of consecutive elements, since they are written and read in order. */
static bool store_in_chunks(const h5_array *array, bool compress, hid_t creation,
                            h5_placement *placed)
{
    placed->period = placed->padded = 1;
    hsize_t chunk[MOST_DIMENSIONS];
    uint64_t room = CHUNK_ELEMENTS;
    for (unsigned i = array->dimensions; i-- > 0;) {
        uint64_t length = max_u64(array->shape[i], 1);
        chunk[i] = divide_up(length, divide_up(length, room));
        if (placed->period == placed->padded) {
            placed->period *= length;
            placed->padded *= divide_up(length, chunk[i]) * chunk[i];
        }
        room = chunk[i] < length ? 1 : room / length;
    }
    return H5Pset_chunk(creation, (int)array->dimensions, chunk) >= 0 &&
           (!compress ||
            (H5Pset_shuffle(creation) >= 0 && H5Pset_deflate(creation, DEFLATE_LEVEL) >= 0));
}

static bool create(h5_array *array, const char *name, bool compress, h5_placement *placed)
{
    hid_t type = new_type(array->element);
    hid_t space = new_space(array);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    compress = compress && shape_volume(array->dimensions, array->shape) > 1;
    bool is_chunked = compress || memchr(array->is_unlimited, true, array->dimensions) != NULL;
    if (H5Pset_obj_track_times(creation, false) >= 0 &&
        H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED) >= 0 &&
        (array->file->unwritten == NULL || h5_allocate_early(creation)) &&
        (!is_chunked || store_in_chunks(array, compress, creation, placed))) {
        array->dataset =
            H5Dcreate2(array->file->id, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    }
    h5_drop(creation);
    h5_drop(space);
    h5_drop(type);
    return array->dataset > 0;
}

bool h5_array_create(h5_array *array, h5_file *file, const mr_variable *described,
                     const char *unlimited, bool compress, buffer *placement, failure *why)
{
    *array = (h5_array){file, 0, described->element, described->dimensions, {0}, {0}};
    for (unsigned i = 0; i < array->dimensions; i++) {
        array->shape[i] = described->shape[i];
        array->is_unlimited[i] =
            unlimited != NULL && strcmp(described->dimension_names[i], unlimited) == 0;
    }
    uint64_t count = max_u64(shape_volume(array->dimensions, array->shape), 1);
    h5_placement placed = {.period = count, .padded = count};
    buffer runs = {0};
    h5_guard guard = h5_enter();
    /* The text of earlier attributes counts as raw data, and must not be written meanwhile. */
    bool ok = placement == NULL || H5Fflush(file->id, H5F_SCOPE_LOCAL) >= 0;
    file->unwritten = placement != NULL ? &runs : NULL;
    ok = h5_check(file, ok && create(array, described->name, compress, &placed), why);
    file->unwritten = NULL;
    h5_leave(guard);
    if (placement != NULL) {
        placed.run_count = runs.size / sizeof(h5_run);
        buffer_append(placement, &placed, sizeof placed);
        buffer_append(placement, runs.data, runs.size);
        placement->failed |= runs.failed;
    }
    buffer_free(&runs);
    return ok;
}

static mr_element element_of(hid_t type)
{
    for (mr_element element = MR_I8; element <= MR_STRING; element++) {
        hid_t known = new_type(element);
        bool is_same = known > 0 && H5Tequal(type, known) > 0;
        h5_drop(known);
        if (is_same) {
            return element;
        }
    }
    return (mr_element)0;
}

bool h5_array_open(h5_array *array, const h5_file *file, const char *name, failure *why)
{
    h5_guard guard = h5_enter();
    *array = (h5_array){.file = file, .dataset = H5Dopen2(file->id, name, H5P_DEFAULT)};
    hid_t type = array->dataset > 0 ? H5Dget_type(array->dataset) : -1;
    hid_t space = type > 0 ? H5Dget_space(array->dataset) : -1;
    hsize_t shape[H5S_MAX_RANK];
    int rank = space > 0 ? H5Sget_simple_extent_dims(space, shape, NULL) : -1;
    for (; (int)array->dimensions < rank; array->dimensions++) {
        array->shape[array->dimensions] = shape[array->dimensions];
    }
    array->element = rank >= 0 ? element_of(type) : (mr_element)0;
    bool ok = h5_check(file, array->element != 0, why);
    h5_drop(space);
    h5_drop(type);
    h5_leave(guard);
    return ok;
}

bool h5_array_close(h5_array *array, failure *why)
{
    if (array->dataset <= 0) {
        return true;
    }
    h5_guard guard = h5_enter();
    bool ok = h5_check(array->file, H5Dclose(array->dataset) >= 0, why);
    h5_leave(guard);
    array->dataset = 0;
    return ok;
}

/* Takes over `type`. A count of SIZE_MAX makes a scalar. */
static bool put(hid_t owner, const char *name, hid_t type, size_t count, const void *data)
{
    hid_t space = count == SIZE_MAX ? H5Screate(H5S_SCALAR)
                  : count == 0      ? H5Screate(H5S_NULL)
                                    : H5Screate_simple(1, &(hsize_t){count}, NULL);
    hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = attribute >= 0 && (count == 0 || H5Awrite(attribute, type, data) >= 0);
    ok = attribute >= 0 && H5Aclose(attribute) >= 0 && ok;
    h5_drop(space);
    h5_drop(type);
    return ok;
}

/* With a fixed length it is what NetCDF calls text, which every tool reads. */
static bool put_text(hid_t owner, const char *name, const char *text, size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    bool is_sized = H5Tset_size(type, max_u64(size, 1)) >= 0;
    return put(owner, name, type, SIZE_MAX, text) && is_sized;
}

bool h5_array_set_attribute(const h5_array *array, const mr_attribute *attribute, failure *why)
{
    const char *text = attribute->count == 1 ? attribute_text(attribute) : NULL;
    h5_guard guard = h5_enter();
    hid_t type = text != NULL                      ? -1
                 : attribute->element == MR_STRING ? column_cell_type(CELL_STRING)
                                                   : new_type(attribute->element);
    bool ok = text != NULL
                  ? put_text(array->dataset, attribute->name, text, strlen(text))
                  : put(array->dataset, attribute->name, type, attribute->count, attribute->data);
    ok = h5_check(array->file, ok, why);
    h5_leave(guard);
    return ok;
}

bool h5_array_get_text(const h5_array *array, const char *name, buffer *text, failure *why)
{
    h5_guard guard = h5_enter();
    htri_t exists = H5Aexists(array->dataset, name);
    hid_t attribute = exists > 0 ? H5Aopen(array->dataset, name, H5P_DEFAULT) : -1;
    hid_t type = attribute > 0 ? H5Aget_type(attribute) : -1;
    bool ok = exists == 0 || type > 0;
    if (type > 0 && H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0) {
        size_t size = H5Aget_storage_size(attribute);
        char *place = buffer_reserve(text, size);
        ok = place != NULL && H5Aread(attribute, type, place) >= 0;
        text->size += ok ? strnlen(place, size) : 0;
    }
    ok = h5_check(array->file, ok, why);
    h5_drop(type);
    h5_drop(attribute);
    h5_leave(guard);
    return ok;
}

/* Selects the largest box that begins at element `first` and has at most `most` consecutive
 * elements. Returns a space for it in memory. */
static hid_t select_box(const h5_array *array, hid_t space, uint64_t first, uint64_t most,
                        uint64_t *count)
{
    hsize_t start[MOST_DIMENSIONS];
    hsize_t shape[MOST_DIMENSIONS];
    bool is_whole = true;
    *count = 1;
    for (unsigned i = array->dimensions; i-- > 0; first /= array->shape[i]) {
        start[i] = first % array->shape[i];
        shape[i] = is_whole ? min_u64(array->shape[i] - start[i], most / *count) : 1;
        is_whole = is_whole && shape[i] == array->shape[i];
        *count *= shape[i];
    }
    return array->dimensions == 0 ||
                   H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0
               ? H5Screate_simple((int)array->dimensions, shape, NULL)
               : -1;
}

/* Writes `from`, or else reads into `to`. */
static bool transfer(const h5_array *array, uint64_t first, uint64_t count, const char *from,
                     char *to, failure *why)
{
    h5_guard guard = h5_enter();
    hid_t type = new_type(array->element);
    hid_t space = new_space(array);
    bool ok = true;
    for (uint64_t done = 0, step = 0; ok && done < count; done += step) {
        hid_t memory = select_box(array, space, first + done, count - done, &step);
        size_t at = done * h5_array_element_size(array);
        ok = memory > 0 &&
             (from != NULL
                  ? H5Dwrite(array->dataset, type, memory, space, H5P_DEFAULT, from + at)
                  : H5Dread(array->dataset, type, memory, space, H5P_DEFAULT, to + at)) >= 0;
        ok = h5_check(array->file, ok, why);
        h5_drop(memory);
    }
    h5_drop(space);
    h5_drop(type);
    h5_leave(guard);
    return ok;
}

bool h5_array_write(const h5_array *array, uint64_t first, uint64_t count, const void *data,
                    failure *why)
{
    return transfer(array, first, count, data, NULL, why);
}

bool h5_array_read(const h5_array *array, uint64_t first, uint64_t count, void *data, failure *why)
{
    return transfer(array, first, count, NULL, data, why);
}

/* Dimension scales. HDF5's high-level library would write the same attributes, but it cannot be
 * linked beside a static HDF5. */

typedef struct scale_user {
    hobj_ref_t dataset;
    int dimension;
} scale_user;

typedef struct array_list {
    const h5_array *arrays;
    const mr_variable *described;
    size_t count;
    scale_user *users;  /* room for every axis */
    const char **names; /* of the dimensions so far, by number */
    int name_count;
} array_list;

static bool is_scale(const mr_variable *variable)
{
    return variable->dimensions > 0 && strcmp(variable->name, variable->dimension_names[0]) == 0;
}

static bool list_users(const array_list *all, hid_t scale, const char *name)
{
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; i < all->count; i++) {
        const mr_variable *user = &all->described[i];
        for (unsigned axis = 0; ok && !is_scale(user) && axis < user->dimensions; axis++) {
            if (strcmp(user->dimension_names[axis], name) == 0) {
                all->users[count].dimension = (int)axis;
                ok = H5Rcreate(&all->users[count++].dataset, all->arrays->file->id, user->name,
                               H5R_OBJECT, -1) >= 0;
            }
        }
    }
    if (!ok || count == 0) {
        return ok;
    }
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(scale_user));
    ok = H5Tinsert(type, "dataset", offsetof(scale_user, dataset), H5T_STD_REF_OBJ) >= 0 &&
         H5Tinsert(type, "dimension", offsetof(scale_user, dimension), H5T_NATIVE_INT) >= 0;
    return put(scale, "REFERENCE_LIST", type, count, all->users) && ok;
}

/* A dimension without a coordinate is an empty dataset, which NetCDF knows by its label. */
static bool make_scale(const array_list *all, const char *name, uint64_t size, bool is_unlimited,
                       int number)
{
    static const char CLASS[] = "DIMENSION_SCALE";
    h5_array bare = {all->arrays->file, 0, MR_F32, 1, {size}, {is_unlimited}};
    hid_t scale = -1;
    for (size_t i = 0; i < all->count; i++) {
        if (is_scale(&all->described[i]) && strcmp(all->described[i].name, name) == 0) {
            scale = all->arrays[i].dataset;
        }
    }
    char bare_label[96];
    snprintf(bare_label, sizeof bare_label,
             "This is a netCDF dimension but not a netCDF variable.%10llu",
             (unsigned long long)size);
    const char *label = scale > 0 ? name : bare_label;
    scale = scale > 0 ? scale : create(&bare, name, false, &(h5_placement){0}) ? bare.dataset : -1;
    bool ok = scale > 0 && put_text(scale, "CLASS", CLASS, sizeof CLASS) &&
              put_text(scale, "NAME", label, strlen(label) + 1) &&
              put(scale, "_Netcdf4Dimid", new_type(MR_I32), SIZE_MAX, &number) &&
              list_users(all, scale, name);
    return (bare.dataset <= 0 || H5Dclose(bare.dataset) >= 0) && ok;
}

/* A scale cannot have scales, so one of several dimensions lists their numbers. */
static bool attach_scales(array_list *all, const h5_array *array, const mr_variable *described)
{
    hobj_ref_t scales[MOST_DIMENSIONS];
    hvl_t lists[MOST_DIMENSIONS];
    int numbers[MOST_DIMENSIONS];
    for (unsigned i = 0; i < array->dimensions; i++) {
        const char *name = described->dimension_names[i];
        int number = 0;
        while (number < all->name_count && strcmp(all->names[number], name) != 0) {
            number++;
        }
        if (number == all->name_count) {
            all->names[all->name_count++] = name;
            if (!make_scale(all, name, array->shape[i], array->is_unlimited[i], number)) {
                return false;
            }
        }
        numbers[i] = number;
        lists[i] = (hvl_t){1, &scales[i]};
        if (H5Rcreate(&scales[i], array->file->id, name, H5R_OBJECT, -1) < 0) {
            return false;
        }
    }
    if (is_scale(described)) {
        return put(array->dataset, "_Netcdf4Coordinates", new_type(MR_I32), array->dimensions,
                   numbers);
    }
    return array->dimensions == 0 || put(array->dataset, "DIMENSION_LIST",
                                         H5Tvlen_create(H5T_STD_REF_OBJ), array->dimensions, lists);
}

bool h5_arrays_link_dimensions(const h5_array *arrays, const mr_variable *described, size_t count,
                               failure *why)
{
    array_list all = {.arrays = arrays,
                      .described = described,
                      .count = count,
                      .users = array_new(count * MOST_DIMENSIONS, sizeof(scale_user), why),
                      .names =
                          (const char **)array_new(count * MOST_DIMENSIONS, sizeof(char *), why)};
    bool ok = all.users != NULL && all.names != NULL;
    h5_guard guard = h5_enter();
    for (size_t i = 0; ok && i < count; i++) {
        ok = h5_check(arrays->file, attach_scales(&all, &arrays[i], &described[i]), why);
    }
    h5_leave(guard);
    free(all.users);
    free((void *)all.names);
    return ok;
}
