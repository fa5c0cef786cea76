/* The text of a part: unpacked if it is compressed, and compared with its checksum. */
#ifndef RESULT_READ_PART_STREAM_H
#define RESULT_READ_PART_STREAM_H

#include "result/read/part_reader.h"

typedef struct part_stream part_stream;

/* Borrows the part. */
part_stream *part_stream_open(const part_file *part, failure *why);
void part_stream_close(part_stream *stream);

/* Gives fewer than `size` bytes only at the end. */
bool part_stream_read(part_stream *stream, char *into, size_t size, size_t *got, failure *why);

#endif
