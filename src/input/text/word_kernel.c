#include "input/text/word_kernel.h"

void kernel_fill_places(bit_places *places)
{
    *places = (bit_places){0};
    for (unsigned byte = 0; byte < 256; byte++) {
        uint8_t *next = places->of[byte];
        for (unsigned bits = byte; bits != 0; bits &= bits - 1) {
            *next++ = (uint8_t)__builtin_ctz(bits);
        }
    }
}

const kernel *kernel_fastest(void)
{
    const kernel *vector = kernel_avx2() != NULL ? kernel_avx2() : kernel_neon();
    return vector != NULL ? vector : kernel_plain();
}
