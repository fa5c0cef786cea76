/* Choosing the rows with the largest values. */
#ifndef APPS_MILLRACE_TOP_ROWS_H
#define APPS_MILLRACE_TOP_ROWS_H

#include "result/read/reader.h"

typedef struct ranked_row ranked_row;

/* Starts zeroed but for `schema` and `wanted`. */
typedef struct top_rows {
    result_schema schema;
    uint64_t wanted;
    uint64_t seen;
    ranked_row *rows; /* a heap with the worst on top, until they are sorted */
    size_t count;
    size_t capacity;
} top_rows;

bool top_rows_offer(top_rows *top, const record *row, failure *why);

/* Numbers come first, the largest leading; then other text, in falling order; then NaN, and last
 * rows without a value. Ties go by key. */
void top_rows_sort(top_rows *top);
const record *top_rows_at(const top_rows *top, size_t index);

void top_rows_free(top_rows *top);

#endif
