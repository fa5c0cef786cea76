/* The loops over every byte of text, once for each instruction set. They need only the C library,
 * so that a cross compiler and an emulator can test them. */
#ifndef INPUT_TEXT_WORD_KERNEL_H
#define INPUT_TEXT_WORD_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KERNEL_BLOCK = 64,    /* the bytes that one mask describes, the first in its lowest bit */
    KERNEL_EDGE_SLACK = 8 /* how many offsets list_edges may write past its last */
};

/* For each byte, where its set bits are. */
typedef struct bit_places {
    uint8_t of[256][8];
} bit_places;

typedef struct kernel {
    const char *name;

    /* Marks in `word` the bytes that are not ASCII white space. */
    void (*mark_unspaced)(const char *text, size_t blocks, uint64_t *word);

    /* Marks in `word` the ASCII letters and the bytes beyond ASCII. */
    void (*mark_letters)(const char *text, size_t blocks, uint64_t *word);

    /* Marks in `leads` the bytes from 0xc0, which start the longer characters of UTF-8. Returns how
     * many bytes are beyond ASCII. */
    size_t (*mark_leads)(const char *text, size_t blocks, uint64_t *leads);

    /* Writes `base` plus the place of each set bit, and returns the end of what it wrote. */
    uint32_t *(*list_edges)(const bit_places *places, const uint64_t *edges, size_t blocks,
                            uint32_t base, uint32_t *out);

    /* Copies text with A to Z in lower case. */
    void (*lower_ascii)(const char *text, size_t size, char *out);

    size_t (*count_lines)(const char *text, size_t size);
} kernel;

void kernel_fill_places(bit_places *places);

const kernel *kernel_fastest(void);

/* The vector kernels are NULL on a CPU that lacks their instructions. */
const kernel *kernel_plain(void);
const kernel *kernel_avx2(void);
const kernel *kernel_neon(void);

#endif
