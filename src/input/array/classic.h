/* The classic NetCDF formats: CDF-1, CDF-2 and CDF-5. A module reads them with libnetcdf, which
 * takes long to load. Its functions are like those of hdf5/dataset.h. */
#ifndef INPUT_ARRAY_CLASSIC_H
#define INPUT_ARRAY_CLASSIC_H

#include <stdio.h>

#include "hdf5/dataset.h"

enum {
    CLASSIC_LONGEST_NAME = 256 /* NC_MAX_NAME, which libnetcdf does not check as it reads */
};

typedef struct classic_variable classic_variable;

typedef struct classic_functions {
    classic_variable *(*open)(const char *path, const classic_variable *beside, const char *name,
                              dataset_layout *layout, failure *why);
    void (*close)(classic_variable *opened);
    bool (*exists)(const classic_variable *beside, const char *name);
    const dataset_dimension *(*dimensions)(const classic_variable *opened);
    bool (*read)(classic_variable *opened, const array_box *box, void *data, failure *why);
} classic_functions;

static inline bool classic_has_signature(mr_bytes head)
{
    return head.size >= 4 && memcmp(head.data, "CDF", 3) == 0 &&
           (head.data[3] == 1 || head.data[3] == 2 || head.data[3] == 5);
}

/* Within the module. Refuses a file that is shorter than its header says. */
bool classic_check_size(FILE *file, const char *path, failure *why);

#endif
