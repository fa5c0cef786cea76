/* Moving a range of a plain file to the edges of records. */
#ifndef INPUT_TEXT_BOUNDARY_H
#define INPUT_TEXT_BOUNDARY_H

#include "input/text/text_stream.h"

/* Moves each end forward to a place where a record begins. Ranges that tile the file still do so
 * afterwards; some are then empty. `memory` is kept for the next call. */
bool boundary_align(const text_stream *text, byte_range *range, buffer *memory, failure *why);

#endif
