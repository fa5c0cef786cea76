/* The files and folders that Hadoop, Spark and Hive keep beside their data. */
#ifndef INPUT_MARKERS_H
#define INPUT_MARKERS_H

#include "base/string_list.h"

/* Whether `path` is one. `listed` holds the names or paths that it was listed with: a name that a
 * person might choose too counts only beside a job's output. */
bool marker_recognise(const char *path, const string_list *listed);

/* Whether a part or a _SUCCESS file in the same folder as `path` is among `listed`. */
bool marker_is_beside_output(const char *path, const string_list *listed);

#endif
