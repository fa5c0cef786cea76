/* Writing rows as text or JSON Lines, to one file after another or to standard output. */
#ifndef RESULT_WRITE_TEXT_WRITER_H
#define RESULT_WRITE_TEXT_WRITER_H

#include "result/part.h"
#include "sort/merge.h"

typedef struct text_writer text_writer;

/* Only the parts of a folder are read again, and get more of a summary than `rows` and `bytes`. */
text_writer *text_writer_new(const result_schema *schema, output_format format, bool for_parts,
                             failure *why);
void text_writer_free(text_writer *writer);

/* A NULL path is standard output. */
bool text_writer_begin(text_writer *writer, const char *path, failure *why);

/* These two are false without a failure once nobody reads standard output any more. */
bool text_writer_add(text_writer *writer, const record *row, failure *why);
bool text_writer_end(text_writer *writer, part_summary *summary, failure *why);

/* Removes an unfinished file, if there is one. */
void text_writer_abandon(text_writer *writer);

/* Writes all of a stream to `path` as text, and refuses a row that is binary or spans lines. */
bool text_write_lines(merge *rows, const result_schema *schema, const char *path, failure *why);

/* Writes all of a stream to `path`, or prints it. A reader that leaves early is no failure. */
bool text_write_all(merge *rows, const result_schema *schema, output_format format,
                    const char *path, failure *why);

#endif
