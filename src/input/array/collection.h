/* Joining the files of a collection into one array, on rank 0. */
#ifndef INPUT_ARRAY_COLLECTION_H
#define INPUT_ARRAY_COLLECTION_H

#include "input/input.h"
#include "input/input_file.h"

/* Checks the files' summaries against each other, puts the files in order and gives each its place.
 * Appends the number of datasets, and then each as variable_encode does. */
bool collection_join(input_file *files, size_t count, const input_format *format, buffer *out,
                     failure *why);

/* A part of that. Sorts the files by their first step, and refuses a step that occurs twice. */
bool collection_sort(input_file *files, size_t count, failure *why);

#endif
