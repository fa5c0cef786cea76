#include "task/item_split.h"

#include <inttypes.h>
#include <stdio.h>

#define ITEMS_PER_SAMPLE_BLOCK 32

void item_split_encode(item_range items, buffer *out)
{
    buffer_put_u64(out, items.first);
    buffer_put_u64(out, items.count);
}

static item_range decode(mr_bytes split)
{
    cursor in = cursor_over(split);
    uint64_t first = cursor_u64(&in);
    return (item_range){first, cursor_u64(&in)};
}

void item_split_describe(mr_bytes split, char *text, size_t size)
{
    item_range items = decode(split);
    if (items.count == 1) {
        snprintf(text, size, "item %" PRIu64, items.first);
    } else {
        snprintf(text, size, "items %" PRIu64 "-%" PRIu64, items.first,
                 items.first + items.count - 1);
    }
}

void item_split_read(const split_request *request)
{
    item_range items = decode(request->split);
    uint64_t samples = (uint64_t)request->sample_blocks * ITEMS_PER_SAMPLE_BLOCK;
    uint64_t stride = samples > 0 ? items.count / samples + 1 : 1;
    bool wanted = true;
    for (uint64_t i = 0; wanted && i < items.count; i += stride) {
        uint64_t number = items.first + i;
        input_block block = {.bytes = mr_bytes_of(&number, sizeof number),
                             .shape = MR_ONE_RECORD,
                             .path = "items",
                             .starts_file = i == 0,
                             .offset = number,
                             .position = i};
        wanted = request->take(request->context, &block);
    }
}
