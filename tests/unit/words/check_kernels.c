/* Compares each kernel that the CPU can run with a model that takes a byte at a time. It does
 * without Check, so that it can be cross-compiled. An argument names the kernel to expect first. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "fenced.h"
#include "input/text/word_kernel.h"

enum {
    MOST_BLOCKS = 140,
    MOST_BYTES = MOST_BLOCKS * KERNEL_BLOCK,
    ROUNDS = 600
};

static bool bit_at(const uint64_t *masks, size_t at)
{
    return (masks[at / KERNEL_BLOCK] >> (at % KERNEL_BLOCK) & 1) != 0;
}

static bool marks_agree(const kernel *loops, const char *text, size_t blocks)
{
    uint64_t unspaced[MOST_BLOCKS];
    uint64_t letters[MOST_BLOCKS];
    uint64_t leads[MOST_BLOCKS];
    loops->mark_unspaced(text, blocks, unspaced);
    loops->mark_letters(text, blocks, letters);
    size_t beyond = loops->mark_leads(text, blocks, leads);
    for (size_t at = 0; at < blocks * KERNEL_BLOCK; at++) {
        int byte = (unsigned char)text[at];
        if (bit_at(unspaced, at) != !isspace(byte) || bit_at(leads, at) != (byte >= 0xc0) ||
            bit_at(letters, at) != (byte > 127 || isalpha(byte))) {
            return false;
        }
        beyond -= byte > 127;
    }
    return beyond == 0;
}

static bool edges_agree(const kernel *loops, const char *bytes, size_t blocks, uint32_t base)
{
    static uint32_t offsets[MOST_BYTES + KERNEL_EDGE_SLACK];
    uint64_t masks[MOST_BLOCKS];
    memcpy(masks, bytes, blocks * sizeof *masks);
    bit_places places;
    kernel_fill_places(&places);
    const uint32_t *end = loops->list_edges(&places, masks, blocks, base, offsets);
    const uint32_t *next = offsets;
    for (size_t at = 0; at < blocks * KERNEL_BLOCK; at++) {
        if (bit_at(masks, at) && *next++ != base + at) {
            return false;
        }
    }
    return next == end;
}

static bool copy_and_count_agree(const kernel *loops, const char *text, size_t size, char *out)
{
    loops->lower_ascii(text, size, out);
    size_t lines = 0;
    for (size_t at = 0; at < size; at++) {
        int byte = (unsigned char)text[at];
        lines += byte == '\n';
        if ((unsigned char)out[at] != tolower(byte)) {
            return false;
        }
    }
    return loops->count_lines(text, size) == lines;
}

/* Any bytes, ASCII, or only line ends; then one byte of any kind. */
static void fill(char *text, size_t size, uint64_t *seed)
{
    uint64_t kind = random_below(seed, 3);
    for (size_t at = 0; at < size; at++) {
        text[at] = (char)(kind == 2 ? '\n' : random_below(seed, kind == 1 ? 128 : 256));
    }
    if (size > 0) {
        text[random_below(seed, size)] = (char)random_next(seed);
    }
}

static bool kernel_agrees(const kernel *loops, fenced in, fenced out)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        size_t size = round < 200 ? round : random_below(&seed, MOST_BYTES + 1);
        char *text = round % 2 == 0 ? in.start : in.end - size;
        size_t blocks = size / KERNEL_BLOCK;
        fill(text, size, &seed);
        if (!marks_agree(loops, text + size % KERNEL_BLOCK, blocks) ||
            !edges_agree(loops, text, blocks, (uint32_t)random_below(&seed, 1U << 31)) ||
            !copy_and_count_agree(loops, text, size, out.end - size)) {
            printf("%s differs from the model in round %d\n", loops->name, (int)round);
            return false;
        }
    }
    printf("%s agrees with the model\n", loops->name);
    return true;
}

int main(int argc, char **argv)
{
    fenced in = fenced_new(MOST_BYTES);
    fenced out = fenced_new(MOST_BYTES);
    const kernel *usable[] = {kernel_fastest(), kernel_plain()};
    size_t count = usable[0] == usable[1] ? 1 : 2;
    bool ok = argc < 2 || strcmp(usable[0]->name, argv[1]) == 0;
    if (!ok) {
        printf("the fastest kernel is %s, not %s\n", usable[0]->name, argv[1]);
    }
    for (size_t i = 0; i < count; i++) {
        ok &= kernel_agrees(usable[i], in, out);
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
