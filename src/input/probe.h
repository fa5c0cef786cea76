/* The first look at a file, when it is listed. */
#ifndef INPUT_PROBE_H
#define INPUT_PROBE_H

#include "input/text_stream.h"

/* Fills in `file` from its path. Refuses what can already be seen to be unusable. */
bool probe_file(text_stream *text, input_file *file, note_sink notes, failure *why);

#endif
