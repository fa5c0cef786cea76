/* The text of variable-length strings, which HDF5's file format keeps in "global heap collections".
 * We write and read those ourselves: the library is ten times slower at it, and trusts their sizes,
 * which no checksum covers, so that a damaged one would crash it. */
#ifndef HDF5_STRING_HEAP_H
#define HDF5_STRING_HEAP_H

#include "base/buffer.h"
#include "hdf5/file.h"

/* A cell of a dataset of strings, as it is stored. */
typedef struct __attribute__((packed)) string_ref {
    uint32_t size;
    uint64_t collection; /* its address */
    uint32_t index;      /* within the collection, from 1 */
} string_ref;

/* Starts zeroed. It fills one collection at a time. */
typedef struct heap_writer {
    buffer collection;
    uint64_t address;
    size_t size; /* reserved for the collection; 0 if there is none */
    uint32_t count;
    /* For a piece of a file, these take the collections in place of an h5_file. */
    struct file_extent *short_strings;
    struct file_extent *long_strings;
} heap_writer;

enum {
    HEAP_LONG_STRING = 4096, /* one of this size has a collection to itself */
    HEAP_HEADER = 16         /* of a collection, and of a string */
};

/* What a string takes in a shared collection, or with its own. One of the two is 0. */
static inline uint64_t heap_short_size(uint64_t size)
{
    return size < HEAP_LONG_STRING ? HEAP_HEADER + (size + 7) / 8 * 8 : 0;
}

static inline uint64_t heap_long_size(uint64_t size)
{
    return size < HEAP_LONG_STRING ? 0 : HEAP_HEADER + HEAP_HEADER + (size + 7) / 8 * 8;
}

/* The most that a piece's shared collections take, whatever the order of their strings. */
uint64_t heap_room_for(uint64_t short_sizes);

bool heap_add(heap_writer *heap, h5_file *file, mr_bytes text, string_ref *ref, failure *why);

/* Writes what is left. Then, or after heap_abandon, the writer can serve another file. */
bool heap_end(heap_writer *heap, h5_file *file, failure *why);
void heap_abandon(heap_writer *heap);

/* Starts zeroed; free `collection` afterwards. Fastest in the order of writing. */
typedef struct heap_reader {
    buffer collection;
    uint64_t address;
    size_t position;
} heap_reader;

/* Copies the string's `ref.size` bytes to `text`. */
bool heap_read(heap_reader *heap, const h5_file *file, string_ref ref, char *text, failure *why);

#endif
