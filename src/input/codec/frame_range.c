#include "input/codec/frame_range.h"

#include "base/array.h"

/* The file's header comes before the range. */
static bool read_stored(void *context, void *data, size_t size, uint64_t offset, failure *why)
{
    const frame_range *range = context;
    const stored_file *file = &range->file;
    size_t of_header = min_u64(size, file->header_size - min_u64(offset, file->header_size));
    return (of_header == 0 || file->read(file->context, data, of_header, offset, why)) &&
           file->read(file->context, (char *)data + of_header, size - of_header,
                      range->start + offset + of_header - file->header_size, why);
}

/* What a frame unpacks to may look compressed, but is only the middle of the text. */
static const codec *choose_codec(void *context, const char *path, mr_bytes head)
{
    (void)path, (void)head;
    frame_range *range = context;
    const codec *chosen = range->has_codec ? NULL : range->file.format;
    range->has_codec = true;
    return chosen;
}

bool frame_range_open(frame_range *range, const stored_file *file, uint64_t start, uint64_t end,
                      failure *why)
{
    if (range->unpacker == NULL && (range->unpacker = unpacker_new(why)) == NULL) {
        return false;
    }
    *range = (frame_range){.file = *file, .start = start, .unpacker = range->unpacker};
    unpacker_source source = {.path = file->path,
                              .size = file->header_size + end - start,
                              .window_limit = file->window_limit,
                              .context = range,
                              .read = read_stored,
                              .choose_codec = choose_codec,
                              .file_goes_on = end < file->size};
    unpacker_open(range->unpacker, &source);
    return unpacker_next(range->unpacker, &(unpacked_file){0}, why);
}

void frame_range_free(frame_range *range)
{
    unpacker_free(range->unpacker);
    range->unpacker = NULL;
}
