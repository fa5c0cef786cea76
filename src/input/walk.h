/* Listing the input of a job that may write among it. */
#ifndef INPUT_WALK_H
#define INPUT_WALK_H

#include <sys/stat.h>

#include "input/input.h"

/* Says whether the job wrote a file or folder itself, or refuses one that it would replace. */
typedef struct own_file_test {
    bool (*test)(const void *context, const char *path, const struct stat *status, bool is_named,
                 failure *why);
    const void *context;
} own_file_test;

/* input_list_make, without the job's own files. */
input_list *input_list_make_without(const own_file_test *own, const input_selection *selection,
                                    const input_format *format, note_sink notes, failure *why);

#endif
