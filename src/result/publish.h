/* Giving a finished file or folder the output's name, in one step. */
#ifndef RESULT_PUBLISH_H
#define RESULT_PUBLISH_H

#include "result/output.h"

/* The output's absolute path, with links resolved. The caller frees it. */
char *publish_resolve(const output_spec *output, failure *why);

/* Refuses a `target` that the output may not take the place of. */
bool publish_check(const output_spec *output, const char *target, failure *why);

/* `staged` is already synced. Afterwards an earlier folder lies at `staged` or, on file systems
 * that cannot exchange two names, at `aside`. */
bool publish(const output_spec *output, const char *staged, const char *target, const char *aside,
             failure *why);

/* Puts back a folder that was moved aside by a run that never put its own in place. */
bool publish_recover(const char *target, const char *aside, failure *why);

#endif
