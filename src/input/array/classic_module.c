#include <netcdf.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/module.h"
#include "input/array/classic.h"

enum {
    READ_SIZE = 64 * 1024, /* libnetcdf's own choice is 8 KiB */
    LISTED_BYTES = 1500
};

struct classic_variable {
    const char *path;
    const char *name;
    int file;
    bool owns_file;
    int id;
    unsigned dimension_count;
    dataset_dimension dimensions[MOST_DIMENSIONS];
    dataset_field field;
    arena memory;
};

/* libnetcdf is not thread-safe. */
static pthread_mutex_t netcdf_mutex = PTHREAD_MUTEX_INITIALIZER;

static bool check(const classic_variable *opened, int status, failure *why)
{
    if (status == NC_ENOMEM || opened->memory.failed) {
        return fail_memory(why);
    }
    return status == NC_NOERR || refuse(why, "%s: cannot read the dataset %s (%s)", opened->path,
                                        opened->name, nc_strerror(status));
}

/* libnetcdf gets only a descriptor, since it would take some paths for URLs. */
static bool open_file(classic_variable *opened, failure *why)
{
    FILE *file = fopen(opened->path, "rbe");
    if (file == NULL) {
        return refuse_errno(why, "cannot read %s", opened->path);
    }
    char alias[32];
    snprintf(alias, sizeof alias, "/dev/fd/%d", fileno(file));
    size_t size = READ_SIZE;
    opened->owns_file = classic_check_size(file, opened->path, why) &&
                        check(opened, nc__open(alias, NC_NOWRITE, &size, &opened->file), why);
    fclose(file);
    return opened->owns_file;
}

static int find_variable(int file, const char *name)
{
    int id = -1;
    return nc_inq_varid(file, name + (name[0] == '/'), &id) == NC_NOERR ? id : -1;
}

static bool refuse_name(const classic_variable *opened, failure *why)
{
    buffer names = {0};
    char name[NC_MAX_NAME + 1];
    for (int id = 0; nc_inq_varname(opened->file, id, name) == NC_NOERR; id++) {
        if (names.size > LISTED_BYTES) {
            buffer_printf(&names, " and more");
            break;
        }
        buffer_printf(&names, "%s%s", id > 0 ? ", " : "", name);
    }
    if (buffer_check(&names, why)) {
        refuse(why, "%s has no dataset %s; it has %s", opened->path, opened->name,
               names.size > 0 ? names.data : "none at all");
        why->error_number = DATASET_ABSENT;
    }
    buffer_free(&names);
    return false;
}

/* classic_check_size has refused any other type. */
static mr_element element_of(nc_type type)
{
    static const mr_element ELEMENTS[] = {
        [NC_BYTE] = MR_I8,   [NC_CHAR] = MR_STRING, [NC_SHORT] = MR_I16,  [NC_INT] = MR_I32,
        [NC_FLOAT] = MR_F32, [NC_DOUBLE] = MR_F64,  [NC_UBYTE] = MR_U8,   [NC_USHORT] = MR_U16,
        [NC_UINT] = MR_U32,  [NC_INT64] = MR_I64,   [NC_UINT64] = MR_U64,
    };
    return ELEMENTS[type];
}

static bool read_attribute(classic_variable *opened, int number, mr_attribute *attribute,
                           failure *why)
{
    char name[NC_MAX_NAME + 1];
    nc_type type = NC_CHAR;
    size_t count = 0;
    if (!check(opened, nc_inq_attname(opened->file, opened->id, number, name), why) ||
        !check(opened, nc_inq_att(opened->file, opened->id, name, &type, &count), why)) {
        return false;
    }
    arena *memory = &opened->memory;
    mr_element element = element_of(type);
    void *data = arena_allocate(memory, count + 1, type == NC_CHAR ? 1 : element_size(element));
    *attribute = (mr_attribute){arena_copy(memory, mr_string(name)), element, data, count};
    if (type == NC_CHAR) {
        attribute->data = arena_copy(memory, mr_bytes_of((const void *)&data, sizeof data));
        attribute->count = 1;
    }
    return check(opened, data != NULL ? nc_get_att(opened->file, opened->id, name, data) : 0, why);
}

static bool read_attributes(classic_variable *opened, int count, dataset_layout *layout,
                            failure *why)
{
    mr_attribute *attributes = arena_allocate(&opened->memory, (size_t)count, sizeof *attributes);
    layout->attributes = attributes;
    bool ok = attributes != NULL || fail_memory(why);
    for (int i = 0; ok && i < count; i++) {
        ok = read_attribute(opened, i, &attributes[layout->attribute_count], why);
        layout->attribute_count += attributes[layout->attribute_count].count > 0;
    }
    return ok;
}

static bool read_dimension(classic_variable *opened, int id, dataset_layout *layout, failure *why)
{
    char name[NC_MAX_NAME + 1] = "";
    size_t length = 0;
    int status = nc_inq_dim(opened->file, id, name, &length);
    const char *copy = arena_copy(&opened->memory, mr_string(name));
    unsigned axis = layout->dimensions++;
    opened->dimensions[axis] =
        (dataset_dimension){copy, find_variable(opened->file, name) >= 0 ? copy : NULL};
    layout->shape[axis] = layout->stored_shape[axis] = length;
    layout->chunk[axis] = 1;
    layout->count *= length;
    return check(opened, status, why);
}

static bool describe(classic_variable *opened, dataset_layout *layout, failure *why)
{
    opened->id = find_variable(opened->file, opened->name);
    if (opened->id < 0) {
        return refuse_name(opened, why);
    }
    nc_type type = NC_CHAR;
    int dimensions = 0;
    int attributes = 0;
    int ids[MOST_DIMENSIONS];
    if (!check(opened,
               nc_inq_var(opened->file, opened->id, NULL, &type, &dimensions, NULL, &attributes),
               why) ||
        !check(opened,
               dimensions > MOST_DIMENSIONS ? NC_EMAXDIMS
                                            : nc_inq_vardimid(opened->file, opened->id, ids),
               why)) {
        return false;
    }
    opened->dimension_count = (unsigned)dimensions;
    opened->field.element = element_of(type);
    opened->field.size = type == NC_CHAR ? 1 : element_size(opened->field.element);
    *layout = (dataset_layout){.fields = &opened->field,
                               .field_count = 1,
                               .element_size = opened->field.size,
                               .count = 1,
                               .is_netcdf = true};
    bool ok = read_attributes(opened, attributes, layout, why);
    for (int i = 0; ok && i < dimensions; i++) {
        ok = read_dimension(opened, ids[i], layout, why);
    }
    return ok;
}

static void close_variable(classic_variable *opened)
{
    if (opened->owns_file) {
        pthread_mutex_lock(&netcdf_mutex);
        nc_close(opened->file);
        pthread_mutex_unlock(&netcdf_mutex);
    }
    arena_free(&opened->memory);
    free(opened);
}

static classic_variable *open_variable(const char *path, const classic_variable *beside,
                                       const char *name, dataset_layout *layout, failure *why)
{
    classic_variable *opened = array_new(1, sizeof *opened, why);
    if (opened == NULL) {
        return NULL;
    }
    *opened =
        (classic_variable){.path = path, .name = name, .file = beside != NULL ? beside->file : -1};
    pthread_mutex_lock(&netcdf_mutex);
    bool ok = (beside != NULL || open_file(opened, why)) && describe(opened, layout, why);
    pthread_mutex_unlock(&netcdf_mutex);
    if (!ok) {
        close_variable(opened);
    }
    return ok ? opened : NULL;
}

static bool exists(const classic_variable *beside, const char *name)
{
    pthread_mutex_lock(&netcdf_mutex);
    int id = find_variable(beside->file, name);
    pthread_mutex_unlock(&netcdf_mutex);
    return id >= 0;
}

static const dataset_dimension *dimensions_of(const classic_variable *opened)
{
    return opened->dimensions;
}

static bool read_box(classic_variable *opened, const array_box *box, void *data, failure *why)
{
    size_t start[MOST_DIMENSIONS] = {0};
    size_t shape[MOST_DIMENSIONS] = {0};
    for (unsigned i = 0; i < opened->dimension_count; i++) {
        start[i] = box->start[i];
        shape[i] = box->shape[i];
    }
    pthread_mutex_lock(&netcdf_mutex);
    bool ok = check(opened, nc_get_vara(opened->file, opened->id, start, shape, data), why);
    pthread_mutex_unlock(&netcdf_mutex);
    return ok;
}

MODULE_EXPORT const classic_functions millrace_module = {
    .open = open_variable,
    .close = close_variable,
    .exists = exists,
    .dimensions = dimensions_of,
    .read = read_box,
};
