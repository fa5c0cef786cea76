/* The first look at a file, when it is listed. */
#ifndef INPUT_LIST_PROBE_H
#define INPUT_LIST_PROBE_H

#include "input/list/list.h"
#include "input/text/text_stream.h"

/* Fills in `file` from its path. Refuses what can already be seen to be unusable. */
bool probe_file(text_stream *text, input_file *file, note_sink notes, failure *why);

/* Probes every file of the list, and drops those that --skip-bad-files skips. */
bool probe_files(input_list *list, const input_format *format, note_sink notes, failure *why);

#endif
