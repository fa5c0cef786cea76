#include "hdf5/string_heap.h"

#include "base/array.h"
#include "base/copy.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/shared_file.h"
#include "hdf5/internal.h"

enum {
    SMALLEST_COLLECTION = 4 * KIB, /* the format's rule */
    LARGEST_COLLECTION = 64 * KIB, /* of those that strings share */
    LONG_STRING = HEAP_LONG_STRING
};

typedef struct collection_header {
    char signature[8]; /* with the version */
    uint64_t size;     /* with this header */
} collection_header;

/* Object 0 is the free space at the end, and its size includes this header. */
typedef struct object_header {
    uint16_t index;
    uint16_t unused[3];
    uint64_t size;
} object_header;

typedef struct long_string_header {
    collection_header collection;
    object_header object;
} long_string_header;

static collection_header collection_of(uint64_t size)
{
    return (collection_header){"GCOL\1", size};
}

static uint64_t padded(uint64_t size)
{
    return (size + 7) & ~UINT64_C(7);
}

uint64_t heap_room_for(uint64_t short_sizes)
{
    uint64_t least_filling = LARGEST_COLLECTION - LONG_STRING - 2 * HEAP_HEADER;
    uint64_t headers = (short_sizes / least_filling + 1) * HEAP_HEADER;
    return short_sizes > 0 ? short_sizes + headers + SMALLEST_COLLECTION : 0;
}

static bool add_long(file_extent *extent, h5_file *file, mr_bytes text, string_ref *ref,
                     failure *why)
{
    if (text.size > UINT32_MAX) {
        return fail(why, "HDF5 strings hold under 4 GiB each: use --layout packed");
    }
    long_string_header header = {collection_of(sizeof header + padded(text.size)),
                                 {.index = 1, .size = text.size}};
    uint64_t address = extent != NULL ? extent->position : h5_reserve(file, header.collection.size);
    *ref = (string_ref){(uint32_t)text.size, address, 1};
    if (extent != NULL) {
        return extent_append(extent, &header, sizeof header, why) &&
               extent_append(extent, text.data, text.size, why) &&
               extent_append(extent, &(uint64_t){0}, padded(text.size) - text.size, why);
    }
    return new_file_write_at(&file->written, &header, sizeof header, address, why) &&
           new_file_write_at(&file->written, text.data, text.size, address + sizeof header, why);
}

static size_t next_size(const heap_writer *heap, const h5_file *file, size_t needed)
{
    size_t largest = clamp_u64(column_buffer_size(file), SMALLEST_COLLECTION, LARGEST_COLLECTION);
    return clamp_u64(2 * max_u64(heap->size, needed), SMALLEST_COLLECTION,
                     max_u64(largest, needed + sizeof(collection_header)));
}

static bool begin_collection(heap_writer *heap, h5_file *file, size_t needed, failure *why)
{
    const file_extent *extent = heap->short_strings;
    size_t size = extent != NULL ? LARGEST_COLLECTION : next_size(heap, file, needed);
    if (!heap_end(heap, file, why)) {
        return false;
    }
    char *place = buffer_reserve(&heap->collection, size);
    if (place == NULL) {
        return fail_memory(why);
    }
    memset(place, 0, size);
    collection_header header = collection_of(size);
    buffer_append(&heap->collection, &header, sizeof header);
    heap->address = extent != NULL ? extent->position : h5_reserve(file, size);
    heap->size = size;
    return true;
}

bool heap_add(heap_writer *heap, h5_file *file, mr_bytes text, string_ref *ref, failure *why)
{
    if (text.size >= LONG_STRING) {
        return add_long(heap->long_strings, file, text, ref, why);
    }
    size_t needed = sizeof(object_header) + padded(text.size);
    if (needed > heap->size - heap->collection.size && !begin_collection(heap, file, needed, why)) {
        return false;
    }
    object_header header = {.index = (uint16_t)++heap->count, .size = text.size};
    char *place = heap->collection.data + heap->collection.size;
    memcpy(place, &header, sizeof header);
    copy_field(place + sizeof header, text.data, text.size);
    heap->collection.size += needed;
    *ref = (string_ref){(uint32_t)text.size, heap->address, heap->count};
    return true;
}

bool heap_end(heap_writer *heap, h5_file *file, failure *why)
{
    file_extent *extent = heap->size > 0 ? heap->short_strings : NULL;
    if (extent != NULL) { /* it takes no more room than it needs */
        heap->size = max_u64(heap->collection.size, SMALLEST_COLLECTION);
        collection_header header = collection_of(heap->size);
        memcpy(heap->collection.data, &header, sizeof header);
    }
    object_header free_space = {.size = heap->size - heap->collection.size};
    if (free_space.size >= sizeof free_space) {
        buffer_append(&heap->collection, &free_space, sizeof free_space);
    }
    const char *bytes = heap->collection.data;
    bool ok =
        heap->size == 0 ||
        (extent != NULL ? extent_append(extent, bytes, heap->size, why)
                        : new_file_write_at(&file->written, bytes, heap->size, heap->address, why));
    heap_abandon(heap);
    return ok;
}

void heap_abandon(heap_writer *heap)
{
    buffer_clear(&heap->collection);
    heap->size = 0;
    heap->count = 0;
}

static bool fail_damaged(const h5_file *file, failure *why)
{
    return fail(why, "%s is damaged: a string is not where it should be", file->path);
}

static bool read_within(const h5_file *file, void *data, uint64_t size, uint64_t address,
                        failure *why)
{
    if (address > file->size || size > file->size - address) {
        return fail_damaged(file, why);
    }
    return file_read_at(file->fd, data, size, address, file->path, why);
}

static bool load_collection(heap_reader *heap, const h5_file *file, uint64_t address, failure *why)
{
    collection_header header;
    buffer_clear(&heap->collection);
    if (!read_within(file, &header, sizeof header, address, why)) {
        return false;
    }
    collection_header expected = collection_of(header.size);
    if (memcmp(&header, &expected, sizeof header) != 0 || header.size < SMALLEST_COLLECTION ||
        header.size > file->size - address) {
        return fail_damaged(file, why);
    }
    char *place = buffer_reserve(&heap->collection, header.size);
    if (place == NULL) {
        return fail_memory(why);
    }
    if (!read_within(file, place, header.size, address, why)) {
        return false;
    }
    heap->collection.size = header.size;
    heap->address = address;
    heap->position = sizeof header;
    return true;
}

/* Searches on from the last string that was read. */
static const char *find_object(heap_reader *heap, string_ref ref)
{
    object_header header;
    while (heap->position + sizeof header <= heap->collection.size) {
        const char *place = heap->collection.data + heap->position;
        memcpy(&header, place, sizeof header);
        if (header.index == 0 ||
            header.size > heap->collection.size - heap->position - sizeof header) {
            break;
        }
        heap->position += sizeof header + padded(header.size);
        if (header.index == ref.index) {
            return header.size == ref.size ? place + sizeof header : NULL;
        }
    }
    return NULL;
}

bool heap_read(heap_reader *heap, const h5_file *file, string_ref ref, char *text, failure *why)
{
    if (ref.size == 0 && ref.collection == 0) {
        return true;
    }
    if (ref.size >= LONG_STRING && ref.index == 1) {
        return read_within(file, text, ref.size, ref.collection + sizeof(long_string_header), why);
    }
    if ((heap->collection.size == 0 || heap->address != ref.collection) &&
        !load_collection(heap, file, ref.collection, why)) {
        return false;
    }
    const char *found = find_object(heap, ref);
    if (found == NULL) {
        heap->position = sizeof(collection_header);
        found = find_object(heap, ref);
    }
    if (found == NULL) {
        return fail_damaged(file, why);
    }
    copy_field(text, found, ref.size);
    return true;
}
