#include <stdlib.h>
#include <zlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/shared_file.h"
#include "hdf5/internal.h"

enum {
    CHUNK_SIZE = 256 * KIB, /* stays in the CPU's cache from being filled to being written */
    BUFFER_SIZE = 1 * MIB,  /* the most to store as a single chunk */
    PIECE_BUFFER_SIZE = 8 * KIB,
    LEAST_BUFFER_SIZE = 2 * KIB,
    ALL_BUFFERS_SIZE = 4 * MIB,
    DEFLATE_LEVEL = 1
};

size_t column_buffer_size(const h5_file *file)
{
    size_t size = BUFFER_SIZE;
    while (size > LEAST_BUFFER_SIZE && size * file->datasets > ALL_BUFFERS_SIZE) {
        size /= 2;
    }
    return size;
}

static bool is_in_heap(column_shape shape)
{
    return shape.kind == CELL_STRING || shape.kind == CELL_BLOB;
}

bool column_begin(column_writer *column, h5_file *file, column_shape shape, bool compress,
                  checksum *sum, failure *why)
{
    size_t size = column_buffer_size(file);
    size_t chunk_size = min_u64(size, CHUNK_SIZE);
    char *start = column->start != NULL ? column->start : malloc(size);
    if (start == NULL) {
        return fail_memory(why);
    }
    bool read_whole = compress || is_in_heap(shape); /* readers hold all of such a chunk */
    file->has_uneven_chunks |= read_whole;
    *column = (column_writer){
        .start = start,
        .next = start,
        .limit = start + (read_whole ? chunk_size : size),
        .file = file,
        .shape = shape,
        .compress = compress,
        .chunk_size = max_u64(chunk_size / shape.width, 1) * shape.width,
        .sum = sum,
        .scratch = column->scratch,
    };
    return true;
}

static bool is_shuffled(const column_writer *column)
{
    return !is_in_heap(column->shape) && column_element_size(column->shape) > 1;
}

static hsize_t elements_of(const column_writer *column)
{
    return column->shape.width / column_element_size(column->shape);
}

static bool set_storage(const column_writer *column, hid_t creation, int rank)
{
    hsize_t chunk[] = {column->chunk_size / column->shape.width, elements_of(column)};
    if (H5Pset_obj_track_times(creation, false) < 0) {
        return false;
    }
    return column->chunk_size == 0 ||
           (H5Pset_chunk(creation, rank, chunk) >= 0 &&
            (column->file->unwritten == NULL || h5_allocate_early(creation)) &&
            (!column->compress || ((!is_shuffled(column) || H5Pset_shuffle(creation) >= 0) &&
                                   H5Pset_deflate(creation, DEFLATE_LEVEL) >= 0)));
}

static bool create_dataset(column_writer *column, bool grows, uint64_t bytes, failure *why)
{
    column->exists = true;
    column->grows = grows;
    int rank = column_rank(column->shape);
    hsize_t size[] = {bytes / column->shape.width, elements_of(column)};
    hsize_t most[] = {grows ? H5S_UNLIMITED : size[0], size[1]};
    h5_guard guard = h5_enter();
    hid_t type = column_cell_type(column->shape.kind);
    hid_t space = H5Screate_simple(rank, size, most);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    if (type >= 0 && space >= 0 && creation >= 0 && access >= 0 &&
        set_storage(column, creation, rank) && H5Pset_chunk_cache(access, 0, 0, 1) >= 0) {
        column->dataset = H5Dcreate2(column->file->id, column->shape.name, type, space, H5P_DEFAULT,
                                     creation, access);
    }
    bool ok = h5_check(column->file, column->dataset > 0, why);
    h5_drop(access);
    h5_drop(creation);
    h5_drop(space);
    h5_drop(type);
    h5_leave(guard);
    return ok;
}

/* With a fixed size, no filter and early allocation, the chunks have no index and follow on. */
bool column_allocate(h5_file *file, column_shape shape, uint64_t size, uint64_t *address,
                     failure *why)
{
    size_t cells = max_u64(min_u64(column_buffer_size(file), CHUNK_SIZE) / shape.width, 1);
    column_writer column = {
        .file = file, .shape = shape, .chunk_size = min_u64(cells * shape.width, size)};
    buffer runs = {0};
    file->unwritten = &runs;
    bool ok = create_dataset(&column, false, size, why) && buffer_check(&runs, why);
    file->unwritten = NULL;
    h5_run run = {0};
    if (runs.size == sizeof run) {
        memcpy(&run, runs.data, sizeof run);
    }
    *address = run.address;
    buffer_free(&runs);
    column_abandon(&column);
    return ok &&
           (run.size >= size || fail(why, "HDF5 has not allocated /%s in one run", shape.name));
}

bool column_begin_piece(column_writer *column, file_extent *extent, column_shape shape,
                        checksum *sum, failure *why)
{
    char *start = malloc(PIECE_BUFFER_SIZE);
    if (start == NULL) {
        return fail_memory(why);
    }
    *column = (column_writer){.start = start,
                              .next = start,
                              .limit = start + PIECE_BUFFER_SIZE,
                              .shape = shape,
                              .sum = sum,
                              .extent = extent};
    return true;
}

static bool store_in_extent(column_writer *column, const char *data, size_t size, failure *why)
{
    if (column->sum != NULL) {
        checksum_add(column->sum, data, size);
    }
    column->next = column->start;
    return extent_append(column->extent, data, size, why);
}

/* Does what HDF5's shuffle and deflate filters would, without holding the other threads up. */
static bool deflate_chunk(column_writer *column, mr_bytes *chunk, failure *why)
{
    uLongf size = compressBound(chunk->size);
    char *out = buffer_reserve(&column->scratch, size + (is_shuffled(column) ? chunk->size : 0));
    if (out == NULL) {
        return fail_memory(why);
    }
    const char *in = chunk->data;
    if (is_shuffled(column)) {
        char *planes = out + size;
        size_t element = column_element_size(column->shape);
        size_t count = chunk->size / element;
        for (size_t byte = 0; byte < element; byte++) {
            for (size_t i = 0; i < count; i++) {
                planes[byte * count + i] = in[i * element + byte];
            }
        }
        in = planes;
    }
    if (compress2((Bytef *)out, &size, (const Bytef *)in, chunk->size, DEFLATE_LEVEL) != Z_OK) {
        return fail_memory(why);
    }
    *chunk = mr_bytes_of(out, size);
    return true;
}

/* The page cache takes an aligned chunk in one piece, at half the cost. Among strings or compressed
 * chunks, every one would leave a gap. */
static void align_next_chunk(const column_writer *column)
{
    h5_file *file = column->file;
    size_t slack = CHUNK_SIZE - column->chunk_size;
    if (column->grows && !file->has_uneven_chunks && slack < CHUNK_SIZE / 64) {
        h5_reserve(file, -file->allocated % CHUNK_SIZE);
    }
}

/* `data` is a whole chunk, of which `used` bytes are cells. */
static bool store_chunk(column_writer *column, const char *data, size_t used, failure *why)
{
    if (column->sum != NULL) {
        checksum_add(column->sum, data, used);
    }
    if (column->check_nul && !column->holds_nul) {
        column->holds_nul = memchr(data, '\0', used) != NULL;
    }
    mr_bytes chunk = mr_bytes_of(data, column->chunk_size);
    if (column->compress && !deflate_chunk(column, &chunk, why)) {
        return false;
    }
    hsize_t corner[] = {column->stored / column->shape.width, 0};
    column->stored += used;
    hsize_t size[] = {column->stored / column->shape.width, elements_of(column)};
    align_next_chunk(column);
    h5_guard guard = h5_enter();
    if (column->dataset <= 0) {
        column->dataset = H5Dopen2(column->file->id, column->shape.name, H5P_DEFAULT);
    }
    bool ok = H5Dset_extent(column->dataset, size) >= 0 &&
              H5Dwrite_chunk(column->dataset, H5P_DEFAULT, 0, corner, chunk.size, chunk.data) >= 0;
    if (ok && h5_closes_datasets(column->file)) {
        ok = H5Dclose(column->dataset) >= 0;
        column->dataset = 0;
    }
    ok = h5_check(column->file, ok, why);
    h5_leave(guard);
    return ok;
}

/* Stores whole chunks from where they lie, and leaves only the rest in the buffer. */
static bool store_chunks(column_writer *column, const char *data, size_t size, failure *why)
{
    for (; size >= column->chunk_size; data += column->chunk_size, size -= column->chunk_size) {
        if (!store_chunk(column, data, column->chunk_size, why)) {
            return false;
        }
    }
    memmove(column->start, data, size);
    column->next = column->start + size;
    return true;
}

bool column_overflow(column_writer *column, const char *data, size_t size, failure *why)
{
    if (column->extent != NULL) {
        return store_in_extent(column, column->start, (size_t)(column->next - column->start),
                               why) &&
               store_in_extent(column, data, size, why);
    }
    if (!column->exists) {
        bool fits = column->chunk_size <= (size_t)(column->limit - column->start) &&
                    column->chunk_size <= CHUNK_SIZE;
        if (!create_dataset(column, true, 0, why) ||
            !store_chunks(column, column->start, (size_t)(column->next - column->start), why)) {
            return false;
        }
        column->limit = column->start + (fits ? column->chunk_size : 0);
    }
    if (column->next > column->start) {
        size_t taken = min_u64(size, (size_t)(column->limit - column->next));
        memcpy(column->next, data, taken);
        column->next += taken;
        if (taken == size) {
            return true;
        }
        if (!store_chunk(column, column->start, column->chunk_size, why)) {
            return false;
        }
        data += taken;
        size -= taken;
    }
    return store_chunks(column, data, size, why);
}

bool column_end(column_writer *column, failure *why)
{
    size_t used = (size_t)(column->next - column->start);
    if (column->extent != NULL) {
        return store_in_extent(column, column->start, used, why);
    }
    bool ok = true;
    if (!column->exists) {
        column->chunk_size = used;
        ok = create_dataset(column, false, used, why);
    } else if (used > 0) {
        memset(column->next, 0, column->chunk_size - used);
    }
    ok = ok && (used == 0 || store_chunk(column, column->start, used, why));
    if (ok && column->dataset > 0) {
        h5_guard guard = h5_enter();
        ok = h5_check(column->file, H5Dclose(column->dataset) >= 0, why);
        column->dataset = 0;
        h5_leave(guard);
    }
    column_abandon(column);
    return ok;
}

void column_abandon(column_writer *column)
{
    if (column->dataset > 0) {
        h5_guard guard = h5_enter();
        h5_drop(column->dataset);
        h5_leave(guard);
    }
    column->dataset = 0;
    column->file = NULL;
}

void column_writer_free(column_writer *column)
{
    column_abandon(column);
    free(column->start);
    buffer_free(&column->scratch);
}
