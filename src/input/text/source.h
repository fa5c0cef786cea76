/* Running a job's own reader on a file. */
#ifndef INPUT_TEXT_SOURCE_H
#define INPUT_TEXT_SOURCE_H

#include "input/delivery.h"
#include "input/text/boundary.h"
#include "input/text/record_buffer.h"

/* `share` is ignored for a compressed file. */
bool source_run(text_stream *text, byte_range share, record_buffer *held, delivery *to,
                failure *why);

#endif
