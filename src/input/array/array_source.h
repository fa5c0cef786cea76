/* One dataset of an HDF5 or NetCDF file, whatever its format. */
#ifndef INPUT_ARRAY_ARRAY_SOURCE_H
#define INPUT_ARRAY_ARRAY_SOURCE_H

#include "input/array/cf_decode.h"
#include "input/array/chunk_filters.h"
#include "input/array/classic.h"

typedef struct array_source {
    const char *path;
    const char *name;
    /* Of what reading gives. One field of a compound type is like a dataset of its own, and an
     * element that is an array of numbers adds an axis. */
    dataset_layout layout;
    cf_decoder decoder;
    dataset_dimension dimensions[MOST_DIMENSIONS]; /* after source_name_dimensions */

    dataset *hdf5; /* one of these two is open */
    classic_variable *classic;
    const classic_functions *netcdf;
    dataset_layout stored;
    const dataset_field *taken; /* out of each stored element; NULL to give those as they are */
    dataset_field field;
    buffer records;
    arena memory;
} array_source;

/* It borrows both strings, and `beside`: NULL, or a source of the same file. `name` may end in a
 * field. On failure too, it must be closed. */
bool source_open(array_source *source, const char *path, const array_source *beside,
                 const char *name, bool raw, failure *why);
void source_close(array_source *source);

bool source_exists(const array_source *beside, const char *name);
bool source_name_dimensions(array_source *source, failure *why);

/* As dataset_check. */
bool source_check(const array_source *source, uint64_t first, uint64_t last, size_t size_limit,
                  uint64_t *newest, failure *why);

/* As dataset_read. It is for any box of a layout whose chunks are not filtered. */
bool source_read(array_source *source, const array_box *box, void *data, size_t string_limit,
                 failure *why);

/* Leaves the whole chunk that begins at `start` in filters->stored. Not for a layout that has
 * pointers. */
bool source_read_chunk(array_source *source, const uint64_t *start, chunk_filters *filters,
                       failure *why);

/* Sets `missing` to 1 for each element of the box that is missing, and to 0 for the others. */
void source_mark_missing(const array_source *source, const array_box *box, const void *stored,
                         uint8_t *missing);

/* Sets the element, data, count and missing of `block`, which may then point into `room`. */
bool source_decode(const array_source *source, const array_box *box, const void *stored,
                   buffer *room, mr_array *block, failure *why);

/* The text of a field of the element at `element`. */
mr_bytes field_text(const dataset_field *field, const char *element);

/* After decoding; 0 for a compound type, or one that cannot be read. */
static inline mr_element source_element(const array_source *source)
{
    const dataset_field *field = source->layout.fields;
    if (source->decoder.is_needed) {
        return source->decoder.decoded;
    }
    return field->name == NULL ? field->element : 0;
}

/* NetCDF's classic model keeps a string along the last axis. */
static inline bool source_has_characters(const array_source *source)
{
    return source->layout.is_netcdf && source_element(source) == MR_STRING &&
           source->layout.element_size == 1 && source->layout.dimensions > 1;
}

static inline const char *last_path_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

#endif
