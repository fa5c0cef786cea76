/* Chunks as they are stored, for a reader that undoes the filters itself. */
#include "base/array.h"
#include "base/quantity.h"
#include "hdf5/dataset_handle.h"
#include "hdf5/raw_chunk.h"

enum {
    MOST_CHECKED_CHUNKS = 1 << 16 /* some tenths of a second */
};

void dataset_list_filters(dataset *opened)
{
    dataset_layout *layout = &opened->layout;
    int count = H5Pget_nfilters(opened->creation);
    unsigned options = 0;
    layout->has_raw_chunks &= layout->is_chunked && count >= 0 && count <= MOST_CHUNK_FILTERS &&
                              H5Pget_chunk_opts(opened->creation, &options) >= 0 && options == 0;
    for (unsigned i = 0; layout->has_raw_chunks && i < (unsigned)count; i++) {
        unsigned parameter = 0;
        size_t parameters = 1;
        H5Z_filter_t filter =
            H5Pget_filter2(opened->creation, i, NULL, &parameters, &parameter, 0, NULL, NULL);
        layout->has_raw_chunks =
            filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_FLETCHER32 ||
            (filter == H5Z_FILTER_SHUFFLE && parameter == layout->element_size);
        layout->filters[layout->filter_count++] = filter == H5Z_FILTER_DEFLATE   ? CHUNK_DEFLATE
                                                  : filter == H5Z_FILTER_SHUFFLE ? CHUNK_SHUFFLE
                                                                                 : CHUNK_FLETCHER32;
    }
}

/* Some versions of HDF5 fail for a chunk that was never written. */
static hsize_t stored_size(const dataset *opened, const hsize_t *start)
{
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(opened->id, start, &size) >= 0 ? size : 0;
}

/* The usual index of chunks has no checksum, and a chunk whose entry is damaged looks as if it had
 * never been written. The index then lists more bytes than looking up each chunk finds. */
static bool check_index(dataset *opened, failure *why)
{
    const dataset_layout *layout = &opened->layout;
    uint64_t grid[MOST_DIMENSIONS];
    for (unsigned i = 0; i < layout->dimensions; i++) {
        grid[i] = divide_up(layout->stored_shape[i], layout->chunk[i]);
    }
    uint64_t count = shape_volume(layout->dimensions, grid);
    if (opened->index_is_checked || count > MOST_CHECKED_CHUNKS) {
        return true;
    }
    opened->index_is_checked = true;
    hsize_t unfound = H5Dget_storage_size(opened->id);
    for (uint64_t number = 0; number < count && unfound > 0; number++) {
        hsize_t start[MOST_DIMENSIONS];
        uint64_t rest = number;
        for (unsigned i = layout->dimensions; i-- > 0; rest /= grid[i]) {
            start[i] = rest % grid[i] * layout->chunk[i];
        }
        unfound -= min_u64(stored_size(opened, start), unfound);
    }
    return unfound == 0 ||
           refuse(why, "%s: cannot read the dataset %s (the index of its chunks is damaged)",
                  opened->path, opened->name);
}

static bool read_chunk(dataset *opened, const hsize_t *start, buffer *stored, uint32_t *skipped,
                       failure *why)
{
    const dataset_layout *layout = &opened->layout;
    hsize_t size = stored_size(opened, start);
    if (size == 0) {
        return check_index(opened, why);
    }
    if (!layout->has_raw_chunks) {
        return true;
    }
    if (size / 2 > shape_volume(layout->dimensions, layout->chunk) * layout->element_size + KIB) {
        return refuse(why, "%s: cannot read the dataset %s (the size of a chunk is damaged)",
                      opened->path, opened->name);
    }
    char *data = buffer_reserve(stored, size);
    stored->size = data != NULL ? size : 0;
    return buffer_check(stored, why) &&
           dataset_check_call(opened, h5_read_raw_chunk(opened->id, start, skipped, data, size),
                              why);
}

bool dataset_read_chunk(dataset *opened, const uint64_t *start, buffer *stored, uint32_t *skipped,
                        failure *why)
{
    hsize_t place[MOST_DIMENSIONS] = {0};
    buffer_clear(stored);
    for (unsigned i = 0; i < opened->layout.dimensions; i++) {
        place[i] = start[i];
        if (start[i] >= opened->layout.stored_shape[i]) {
            return true;
        }
    }
    h5_guard guard = h5_enter();
    bool ok = read_chunk(opened, place, stored, skipped, why);
    h5_leave(guard);
    return ok;
}
