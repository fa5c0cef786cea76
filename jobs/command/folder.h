/* Removing a command's temporary folder, which the rank and the subreaper both do. */
#ifndef JOBS_COMMAND_FOLDER_H
#define JOBS_COMMAND_FOLDER_H

#include <ftw.h>
#include <stdio.h>

static inline int command_remove_entry(const char *path, const struct stat *status, int kind,
                                       struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* Follows no link. What cannot be removed stays, since the command's rows are good all the same. */
static inline void command_remove_folder(const char *path)
{
    nftw(path, command_remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

#endif
