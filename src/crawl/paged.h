/* Bytes at any offset, in a fixed amount of memory: what does not fit goes to a scratch file. */
#ifndef CRAWL_PAGED_H
#define CRAWL_PAGED_H

#include "base/region.h"
#include "sort/scratch.h"

/* The first failure goes to `why`, and from then on all reads as zeros, as does whatever was never
 * written. So one check covers many calls. */
typedef struct paged {
    scratch file;
    uint64_t file_pages;
    region cache;
    struct page_frame *frames;
    size_t frame_count;
    uint64_t size; /* up to the last byte written */
    failure *why;
} paged;

/* It borrows `folder` and `why`. Close it after a failure too. */
bool paged_open(paged *self, size_t memory, const char *folder, failure *why);
void paged_close(paged *self);

void paged_read(paged *self, uint64_t offset, void *data, size_t size);
void paged_write(paged *self, uint64_t offset, const void *data, size_t size);

/* Returns the offset. */
uint64_t paged_append(paged *self, const void *data, size_t size);

#endif
