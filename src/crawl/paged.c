#include "crawl/paged.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    PAGE_BYTES = 4096
};

/* A page has one frame that it can be in. Zeroed, frame N holds page N, which is all zeros. */
typedef struct page_frame {
    uint64_t lap; /* the page's number, divided by the number of frames */
    bool dirty;
} page_frame;

bool paged_open(paged *self, size_t memory, const char *folder, failure *why)
{
    *self = (paged){
        .file = scratch_in(folder), .frame_count = max_u64(memory / PAGE_BYTES, 1), .why = why};
    self->frames = array_new(self->frame_count, sizeof *self->frames, why);
    return self->frames != NULL && region_ensure(&self->cache, self->frame_count * PAGE_BYTES, why);
}

void paged_close(paged *self)
{
    scratch_close(&self->file);
    region_free(&self->cache);
    free(self->frames);
    self->frames = NULL;
}

static bool swap_in(paged *self, uint64_t page, page_frame *frame, char *bytes)
{
    if (frame->dirty) {
        uint64_t evicted = frame->lap * self->frame_count + page % self->frame_count;
        if (!scratch_write_at(&self->file, bytes, PAGE_BYTES, evicted * PAGE_BYTES, self->why)) {
            return false;
        }
        self->file_pages = max_u64(self->file_pages, evicted + 1);
    }
    *frame = (page_frame){.lap = page / self->frame_count};
    if (page >= self->file_pages) {
        memset(bytes, 0, PAGE_BYTES);
        return true;
    }
    return scratch_read_at(&self->file, bytes, PAGE_BYTES, page * PAGE_BYTES, self->why);
}

/* Where the byte at `offset` is, or NULL. */
static char *locate(paged *self, uint64_t offset, bool to_write)
{
    if (failure_is_set(self->why)) {
        return NULL;
    }
    uint64_t page = offset / PAGE_BYTES;
    page_frame *frame = &self->frames[page % self->frame_count];
    char *bytes = self->cache.data + page % self->frame_count * PAGE_BYTES;
    if (frame->lap != page / self->frame_count && !swap_in(self, page, frame, bytes)) {
        return NULL;
    }
    frame->dirty |= to_write;
    return bytes + offset % PAGE_BYTES;
}

static size_t within_page(uint64_t offset, size_t size)
{
    return min_u64(size, PAGE_BYTES - offset % PAGE_BYTES);
}

void paged_read(paged *self, uint64_t offset, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t step = within_page(offset + done, size - done);
        const char *from = locate(self, offset + done, false);
        if (from == NULL) {
            memset(data, 0, size);
            return;
        }
        memcpy((char *)data + done, from, step);
        done += step;
    }
}

void paged_write(paged *self, uint64_t offset, const void *data, size_t size)
{
    self->size = max_u64(self->size, offset + size);
    for (size_t done = 0; done < size;) {
        size_t step = within_page(offset + done, size - done);
        char *to = locate(self, offset + done, true);
        if (to == NULL) {
            return;
        }
        memcpy(to, (const char *)data + done, step);
        done += step;
    }
}

uint64_t paged_append(paged *self, const void *data, size_t size)
{
    uint64_t offset = self->size;
    paged_write(self, offset, data, size);
    return offset;
}
