/* Memory between two forbidden pages, so that touching a byte outside it is a crash. */
#ifndef TESTS_UNIT_TEXT_FENCED_H
#define TESTS_UNIT_TEXT_FENCED_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct fenced {
    char *start;
    char *end;
} fenced;

/* At least `size` bytes, which last as long as the test. */
static inline fenced fenced_new(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size = (size / page + 1) * page;
    char *all = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + page, size, PROT_READ | PROT_WRITE) != 0) {
        perror("fenced memory");
        abort();
    }
    return (fenced){all + page, all + page + size};
}

#endif
