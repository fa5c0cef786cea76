/* Keys such as padded numbers, paths or rows of several columns differ in few of their first bits.
 * Prefixes made of just those bits reach much further, and spare the sorter from fetching keys. */
#ifndef SORT_DENSE_PREFIX_H
#define SORT_DENSE_PREFIX_H

#include "sort/sorter.h"

/* Replaces the prefixes of keys that sort as bytes, if that helps and the CPU does it quickly.
 * Unequal prefixes still order their keys, but equal ones tell nothing. */
bool make_prefixes_dense(sorter *sort);

#endif
