#include "array/histogram_bins.h"

#include <float.h>
#include <math.h>

#define HALF_MAX 65504.0

static double round_to_half(double number)
{
    enum {
        SIGNIFICANT_BITS = 11,
        SMALLEST_UNIT = -24
    };
    int exponent = 0;
    frexp(number, &exponent);
    int unit = exponent - SIGNIFICANT_BITS;
    unit = unit > SMALLEST_UNIT ? unit : SMALLEST_UNIT;
    return ldexp(nearbyint(ldexp(number, -unit)), unit);
}

/* The edges have the data's own precision, if that is a float that can hold them. */
static double round_edge(double edge, mr_element element, double reach)
{
    if (element == MR_F16 && reach <= HALF_MAX) {
        return round_to_half(edge);
    }
    return (element == MR_F16 || element == MR_F32) && reach <= FLT_MAX ? (float)edge : edge;
}

bool bins_make_edges(const bins *layout, mr_element element)
{
    double margin = layout->low == layout->high ? 0.5 : 0;
    double low = layout->low - margin;
    double high = layout->high + margin;
    double step = (high - low) / (double)layout->count;
    double reach = fmax(fabs(low), fabs(high));
    bool rising = isfinite(step);
    for (size_t i = 0; rising && i <= layout->count; i++) {
        /* Rounded twice, as numpy.linspace does: a fused multiply-add would move some edges. */
        volatile double offset = (double)i * step;
        layout->edges[i] = round_edge(i < layout->count ? offset + low : high, element, reach);
        rising = i == 0 || layout->edges[i] > layout->edges[i - 1];
    }
    return rising;
}

void bins_locate(const bins *layout, const double *values, size_t size, int64_t *cells,
                 outliers *left_out)
{
    const double *edges = layout->edges;
    const int64_t last = (int64_t)layout->count - 1;
    const double low = edges[0];
    const double high = edges[last + 1];
    const double scale = (double)layout->count / (high - low);
    outliers others = *left_out;
    for (size_t i = 0; i < size; i++) {
        double value = values[i];
        if (cells[i] < 0) {
            continue;
        }
        if (!(value >= low && value <= high)) {
            others.below += value < low;
            others.above += value > high;
            others.nan += isnan(value) != 0;
            cells[i] = -1;
            continue;
        }
        /* Arithmetic finds the bin or a neighbour, and the edges decide. */
        double guess = (value - low) * scale;
        int64_t bin = (int64_t)(guess < (double)last ? guess : (double)last);
        while (value < edges[bin]) {
            bin--;
        }
        while (value >= edges[bin + 1] && bin < last) {
            bin++;
        }
        cells[i] = cells[i] * (last + 1) + bin;
    }
    *left_out = others;
}
