/* NumPy's equal bins. Each holds its lower edge, and the last its upper edge too. */
#ifndef JOBS_ARRAY_HISTOGRAM_BINS_H
#define JOBS_ARRAY_HISTOGRAM_BINS_H

#include <millrace/arrays.h>

typedef struct bins {
    size_t count;
    double low;
    double high;
    double *edges; /* count + 1 */
} bins;

typedef struct outliers {
    int64_t below;
    int64_t above;
    int64_t nan;
} outliers;

/* Fills in the edges for data of this type. False unless they are finite and all differ. */
bool bins_make_edges(const bins *layout, mr_element element);

/* Multiplies each cell by the number of bins, and adds its value's bin. A value in no bin makes its
 * cell -1, which it then stays. */
void bins_locate(const bins *layout, const double *values, size_t size, int64_t *cells,
                 outliers *left_out);

#endif
