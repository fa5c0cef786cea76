/* Giving a finished file or folder the output's name, in one step. */
#ifndef RESULT_COMMIT_PUBLISH_H
#define RESULT_COMMIT_PUBLISH_H

#include "result/output.h"

/* Whether this is a folder with only hidden files in it, such as .snakemake_timestamp. It is filled
 * and not replaced, since it may be a mount point, a working folder or striped for the result. */
bool publish_is_vacant(const char *target);

/* Refuses a `target` that the output may not take the place of. */
bool publish_check(const output_spec *output, const char *target, failure *why);

/* Makes an empty file with the permissions of a part of the folder that is to be replaced, or else
 * those that the umask and default ACLs give. */
bool publish_make_template(const output_spec *output, const char *template, const char *target,
                           failure *why);

/* Gives `staged` the permissions of the result that it replaces, or else those of the template,
 * which a folder's parts have already. Adds the hidden files of an earlier folder. */
bool publish_prepare(const output_spec *output, const char *staged, const char *template,
                     const char *target, failure *why);

/* `staged` is already synced. Afterwards an earlier folder lies at `staged` or, on file systems
 * that cannot exchange two names, at `aside`. */
bool publish(const output_spec *output, const char *staged, const char *target, const char *aside,
             failure *why);

/* Puts back a folder that was moved aside by a run that never put its own in place. */
bool publish_recover(const char *target, const char *aside, failure *why);

/* Takes out of a vacant folder the parts of a run that never moved its manifest in after them. */
void publish_roll_back(const char *staged, const char *target);

#endif
