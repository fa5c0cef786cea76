/* Making one text file, or printing, from the text that the ranks have rendered. */
#ifndef RESULT_COMMIT_JOIN_TEXT_H
#define RESULT_COMMIT_JOIN_TEXT_H

#include "result/read/part_reader.h"
#include "result/write/format_writer.h"

/* Writes any header, and then parts of the form PART_FRAGMENT or PART_KEYED_LINES. A NULL path is
 * standard output, whose reader may leave early. */
bool join_text(const part_merge_request *parts, const writer_settings *settings, const char *path,
               failure *why);

/* Writes all of the file but `size` bytes of fragments, which belong at `*offset`. */
bool join_text_around(const part_merge_request *parts, const writer_settings *settings,
                      const char *path, uint64_t size, uint64_t *offset, failure *why);

#endif
