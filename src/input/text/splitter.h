/* Cutting a stream into blocks of whole records: lines, delimited or of a fixed size. */
#ifndef INPUT_TEXT_SPLITTER_H
#define INPUT_TEXT_SPLITTER_H

#include "input/delivery.h"
#include "input/text/record_buffer.h"
#include "input/text/text_stream.h"

/* For a plain file: moves each end forward to a place where a record begins. Ranges that tile the
 * file still do so afterwards; some are then empty. `memory` is kept for the next call. */
bool splitter_align(const text_stream *text, byte_range *range, buffer *memory, failure *why);

/* Delivers the range that `text` has selected, which begins and ends between records. */
bool splitter_run(text_stream *text, bool cr_lines, record_buffer *held, delivery *to,
                  failure *why);

/* Removes each CR before an LF from whole lines, and returns their new size. */
size_t splitter_strip_crs(char *data, size_t size);

#endif
