/* Numbers and sizes as people type and read them. */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* A whole number, or a size such as "64M", "1.5G" or "4KiB" (powers of 1,024). */
bool quantity_parse_int(const char *text, int64_t *number);

/* A finite number. */
bool quantity_parse_double(const char *text, double *number);

typedef struct size_text {
    char text[24];
} size_text;

/* Such as "512 B" or "1.5 GiB". */
size_text quantity_show_size(uint64_t bytes);

/* The --memory that admits a record, key or value of this size, such as "96M". */
size_text quantity_memory_for(uint64_t record_size);

#endif
