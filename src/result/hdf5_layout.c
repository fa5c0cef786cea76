#include "result/hdf5_layout.h"

bool hdf5_sums_reset(hdf5_sums *sums, failure *why)
{
    for (size_t i = 0; i < SUM_COUNT; i++) {
        if (sums->of[i] == NULL) {
            sums->of[i] = checksum_new(why);
        }
        if (sums->of[i] == NULL) {
            return false;
        }
        checksum_reset(sums->of[i]);
    }
    return true;
}

uint64_t hdf5_sums_value(const hdf5_sums *sums)
{
    uint64_t values[SUM_COUNT];
    for (size_t i = 0; i < SUM_COUNT; i++) {
        values[i] = checksum_value(sums->of[i]);
    }
    return hash_bytes(mr_bytes_of(values, sizeof values), 0);
}

void hdf5_sums_free(hdf5_sums *sums)
{
    for (size_t i = 0; i < SUM_COUNT; i++) {
        checksum_free(sums->of[i]);
    }
}
