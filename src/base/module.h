/* The parts of Millrace that are loaded only when they are used: modules, and programs that it
 * executes. They lie in a folder millrace-VERSION beside the libraries. cmake/Modules.cmake builds
 * them. */
#ifndef BASE_MODULE_H
#define BASE_MODULE_H

#include <limits.h>

#include "base/failure.h"

/* A module defines one name, a struct of functions:
 *     MODULE_EXPORT const my_functions millrace_module = {...};
 * It has its own copy of what it uses of base and record, so buffers, batches and failures pass
 * freely between it and its caller, but static variables are not shared. */
#ifdef __cplusplus
#define MODULE_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define MODULE_EXPORT __attribute__((visibility("default")))
#endif

/* Define one statically for each module, with the name that CMake gave it. */
typedef struct module_handle {
    const char *name;
    const void *functions; /* once loaded */
} module_handle;

/* Returns the module's struct, which lasts as long as the process. Any thread may call it. */
const void *module_load(module_handle *handle, failure *why);

/* Finds the module or program whose file has this name. */
bool module_find_file(const char *name, char path[PATH_MAX], failure *why);

#endif
