#include "graph/code_list.h"

#include <stdlib.h>

enum {
    MOST_DIGIT_BITS = 11,
    LEAST_DIGIT_BITS = 4
};

bool code_list_reserve(mr_task *task, code_list *list, size_t more)
{
    if (list->codes != NULL && list->count + more <= list->capacity) {
        return true;
    }
    size_t capacity = list->count + more + list->capacity / 2 + 1;
    size_t size = capacity * sizeof(uint64_t);
    uint64_t *codes = realloc(list->codes, size);
    list->codes = codes != NULL ? codes : list->codes;
    double *weights = list->has_weights ? realloc(list->weights, size) : NULL;
    list->weights = weights != NULL ? weights : list->weights;
    free(list->spare_codes);
    free(list->spare_weights);
    list->spare_codes = malloc(size);
    list->spare_weights = list->has_weights ? malloc(size) : NULL;
    if (codes == NULL || list->spare_codes == NULL ||
        (list->has_weights && (weights == NULL || list->spare_weights == NULL))) {
        mr_fail(task, "out of memory");
        list->count = list->capacity = 0;
        return false;
    }
    list->capacity = capacity;
    return true;
}

static void sort_by_digit(code_list *list, unsigned shift, unsigned bits)
{
    uint32_t places[1 << MOST_DIGIT_BITS];
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    uint64_t *from = list->codes;
    uint64_t *to = list->spare_codes;
    double *weights = list->weights;
    size_t count = list->count;
    memset(places, 0, sizeof *places << bits);
    for (size_t i = 0; i < count; i++) {
        places[from[i] >> shift & mask]++;
    }
    for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
        total += places[digit];
        places[digit] = total - places[digit];
    }
    if (list->has_weights) {
        for (size_t i = 0; i < count; i++) {
            uint32_t place = places[from[i] >> shift & mask]++;
            to[place] = from[i];
            list->spare_weights[place] = weights[i];
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            to[places[from[i] >> shift & mask]++] = from[i];
        }
    }
    list->codes = to;
    list->spare_codes = from;
    list->weights = list->spare_weights;
    list->spare_weights = weights;
}

/* A short list takes small digits, so that it does not pay for a long table of them. */
void code_list_sort(code_list *list, unsigned low, unsigned high)
{
    unsigned most = bits_below(list->count);
    most = most < LEAST_DIGIT_BITS ? LEAST_DIGIT_BITS : most;
    most = most > MOST_DIGIT_BITS ? MOST_DIGIT_BITS : most;
    while (list->count > 1 && low < high) {
        unsigned passes = (high - low + most - 1) / most;
        unsigned bits = (high - low + passes - 1) / passes;
        sort_by_digit(list, low, bits);
        low += bits;
    }
}

void code_list_free(code_list *list)
{
    free(list->codes);
    free(list->weights);
    free(list->spare_codes);
    free(list->spare_weights);
}
