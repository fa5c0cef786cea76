#include <stdlib.h>
#include <zlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "hdf5/internal.h"
#include "record/schema.h"

enum {
    CHUNK_SIZE = 256 * KIB, /* stays in the CPU's cache from being filled to being written */
    BUFFER_SIZE = 1 * MIB,  /* the most to store as a single chunk */
    DEFLATE_LEVEL = 1
};

column_shape column_shape_of(const char *name, mr_type type)
{
    cell_kind number = type == MR_INT64 ? CELL_INT64 : CELL_DOUBLE;
    return (column_shape){name, type_is_number(type) ? number : CELL_RECORD, type_width(type)};
}

hid_t column_cell_type(cell_kind kind)
{
    switch (kind) {
    case CELL_INT64:
        return H5Tcopy(H5T_STD_I64LE);
    case CELL_UINT64:
        return H5Tcopy(H5T_STD_U64LE);
    case CELL_DOUBLE:
        return H5Tcopy(H5T_IEEE_F64LE);
    case CELL_STRING:
        break;
    default:
        return H5Tcopy(H5T_STD_U8LE);
    }
    hid_t type = H5Tcopy(H5T_C_S1);
    if (type >= 0 &&
        (H5Tset_size(type, H5T_VARIABLE) < 0 || H5Tset_cset(type, H5T_CSET_UTF8) < 0)) {
        h5_drop(type);
        return -1;
    }
    return type;
}

bool column_begin(column_writer *column, h5_file *file, column_shape shape, bool compress,
                  checksum *sum, failure *why)
{
    char *start = column->start != NULL ? column->start : malloc(BUFFER_SIZE);
    if (start == NULL) {
        return fail_memory(why);
    }
    bool read_whole = compress || shape.kind == CELL_STRING; /* readers hold all of such a chunk */
    file->has_uneven_chunks |= read_whole;
    *column = (column_writer){
        .start = start,
        .next = start,
        .limit = start + (read_whole ? CHUNK_SIZE : BUFFER_SIZE),
        .file = file,
        .shape = shape,
        .compress = compress,
        .chunk_size = max_u64(CHUNK_SIZE / shape.width, 1) * shape.width,
        .sum = sum,
        .scratch = column->scratch,
    };
    return true;
}

static bool is_shuffled(const column_writer *column)
{
    cell_kind kind = column->shape.kind;
    return kind == CELL_INT64 || kind == CELL_UINT64 || kind == CELL_DOUBLE;
}

static bool set_storage(const column_writer *column, hid_t creation, int rank)
{
    hsize_t chunk[] = {column->chunk_size / column->shape.width, column->shape.width};
    if (H5Pset_obj_track_times(creation, false) < 0) {
        return false;
    }
    return column->chunk_size == 0 ||
           (H5Pset_chunk(creation, rank, chunk) >= 0 &&
            (!column->compress || ((!is_shuffled(column) || H5Pset_shuffle(creation) >= 0) &&
                                   H5Pset_deflate(creation, DEFLATE_LEVEL) >= 0)));
}

/* One that does not grow is a single chunk. */
static bool create_dataset(column_writer *column, bool grows, failure *why)
{
    column->grows = grows;
    int rank = column->shape.kind == CELL_RECORD ? 2 : 1;
    hsize_t size[] = {grows ? 0 : column->chunk_size / column->shape.width, column->shape.width};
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
        size_t count = chunk->size / sizeof(uint64_t);
        for (size_t byte = 0; byte < sizeof(uint64_t); byte++) {
            for (size_t i = 0; i < count; i++) {
                planes[byte * count + i] = in[i * sizeof(uint64_t) + byte];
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
    hsize_t size[] = {column->stored / column->shape.width, column->shape.width};
    align_next_chunk(column);
    h5_guard guard = h5_enter();
    bool ok = H5Dset_extent(column->dataset, size) >= 0 &&
              H5Dwrite_chunk(column->dataset, H5P_DEFAULT, 0, corner, chunk.size, chunk.data) >= 0;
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
    if (column->dataset <= 0) {
        if (!create_dataset(column, true, why) ||
            !store_chunks(column, column->start, (size_t)(column->next - column->start), why)) {
            return false;
        }
        column->limit = column->start + (column->chunk_size <= CHUNK_SIZE ? column->chunk_size : 0);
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
    bool ok = true;
    if (column->dataset <= 0) {
        column->chunk_size = used;
        ok = create_dataset(column, false, why);
    } else if (used > 0) {
        memset(column->next, 0, column->chunk_size - used);
    }
    ok = ok && (used == 0 || store_chunk(column, column->start, used, why));
    if (ok) {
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
