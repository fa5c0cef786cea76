/* libnetcdf reads the missing end of a classic file as zeros, and does not tell where variables
 * lie. So this walks the header, as the NetCDF User Guide specifies it, to find where they end. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "input/array/classic.h"

typedef struct header_walk {
    FILE *file;
    uint64_t size;
    unsigned version;
    bool failed;

    uint64_t *lengths; /* of the dimensions; 0 for that of the records */
    uint64_t dimension_count;
    uint64_t fixed_end;
    uint64_t first_record_end;
    uint64_t record_variables;
    uint64_t record_size;
    uint64_t unpadded_record_size;
} header_walk;

static uint64_t add(header_walk *walk, uint64_t a, uint64_t b)
{
    walk->failed |= __builtin_add_overflow(a, b, &a);
    return a;
}

static uint64_t multiply(header_walk *walk, uint64_t a, uint64_t b)
{
    walk->failed |= __builtin_mul_overflow(a, b, &a);
    return a;
}

static uint64_t take(header_walk *walk, size_t width)
{
    uint8_t bytes[8];
    uint64_t number = 0;
    walk->failed = walk->failed || fread(bytes, width, 1, walk->file) != 1;
    for (size_t i = 0; !walk->failed && i < width; i++) {
        number = number << 8 | bytes[i];
    }
    return number;
}

static uint64_t take_number(header_walk *walk)
{
    return take(walk, walk->version == 5 ? 8 : 4);
}

static uint64_t take_list_length(header_walk *walk)
{
    take(walk, 4);
    uint64_t length = take_number(walk);
    walk->failed |= length > walk->size / 8;
    return walk->failed ? 0 : length;
}

static uint64_t take_type_size(header_walk *walk)
{
    static const uint8_t SIZES[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    uint64_t type = take(walk, 4);
    walk->failed |= type == 0 || type >= COUNT_OF(SIZES);
    return walk->failed ? 0 : SIZES[type];
}

static void skip_padded(header_walk *walk, uint64_t size)
{
    walk->failed = walk->failed || size > walk->size ||
                   fseeko(walk->file, (off_t)(divide_up(size, 4) * 4), SEEK_CUR) != 0;
}

static void skip_name(header_walk *walk)
{
    uint64_t size = take_number(walk);
    walk->failed |= size > CLASSIC_LONGEST_NAME;
    skip_padded(walk, size);
}

static void skip_attributes(header_walk *walk)
{
    for (uint64_t left = take_list_length(walk); left > 0 && !walk->failed; left--) {
        skip_name(walk);
        uint64_t size = take_type_size(walk);
        skip_padded(walk, multiply(walk, size, take_number(walk)));
    }
}

static void add_variable(header_walk *walk)
{
    skip_name(walk);
    uint64_t count = 1;
    bool has_records = false;
    for (uint64_t left = take_number(walk); left > 0 && !walk->failed; left--) {
        uint64_t dimension = take_number(walk);
        walk->failed |= dimension >= walk->dimension_count;
        uint64_t length = walk->failed ? 1 : walk->lengths[dimension];
        has_records |= length == 0;
        count = multiply(walk, count, max_u64(length, 1));
    }
    skip_attributes(walk);
    uint64_t size = multiply(walk, count, take_type_size(walk));
    take_number(walk);
    uint64_t end = add(walk, take(walk, walk->version == 1 ? 4 : 8), size);
    if (has_records) {
        walk->first_record_end = max_u64(walk->first_record_end, end);
        walk->record_variables++;
        walk->record_size = add(walk, walk->record_size, divide_up(size, 4) * 4);
        walk->unpadded_record_size = size;
    } else {
        walk->fixed_end = max_u64(walk->fixed_end, end);
    }
}

bool classic_check_size(FILE *file, const char *path, failure *why)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0) {
        return fail_errno(why, "cannot read %s", path);
    }
    header_walk walk = {.file = file, .size = (uint64_t)status.st_size};
    walk.version = take(&walk, 4) & 0xff;
    uint64_t records = take_number(&walk);
    size_t capacity = 0;
    for (uint64_t left = take_list_length(&walk); left > 0 && !walk.failed; left--) {
        skip_name(&walk);
        walk.failed |=
            !ARRAY_APPEND(walk.lengths, walk.dimension_count, capacity, take_number(&walk), why);
    }
    skip_attributes(&walk);
    for (uint64_t left = take_list_length(&walk); left > 0 && !walk.failed; left--) {
        add_variable(&walk);
    }
    free(walk.lengths);

    uint64_t needed = walk.fixed_end;
    if (records > 0) {
        uint64_t step = walk.record_variables == 1 ? walk.unpadded_record_size : walk.record_size;
        needed =
            max_u64(needed, add(&walk, walk.first_record_end, multiply(&walk, records - 1, step)));
    }
    if (walk.failed) {
        return refuse(why, "%s: its NetCDF header is damaged or cut short", path);
    }
    return needed <= walk.size ||
           refuse(why, "%s is cut short: it has %" PRIu64 " bytes, but its variables need %" PRIu64,
                  path, walk.size, needed);
}
