/* The checksum of the rows in an HDF5 file. */
#include "hdf5/table.h"

bool table_sums_reset(table_sums *sums, failure *why)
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

uint64_t table_sums_value(const table_sums *sums)
{
    uint64_t values[SUM_COUNT];
    for (size_t i = 0; i < SUM_COUNT; i++) {
        values[i] = checksum_value(sums->of[i]);
    }
    return hash_bytes(mr_bytes_of(values, sizeof values), 0);
}

void table_sums_free(table_sums *sums)
{
    for (size_t i = 0; i < SUM_COUNT; i++) {
        checksum_free(sums->of[i]);
    }
}
