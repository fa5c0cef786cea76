/* The encoded form of a split: this header, then its files, then perhaps a chunk of a stream.
 * It is never stored. */
#ifndef INPUT_SPLIT_H
#define INPUT_SPLIT_H

#include "input/file_format.h"

enum {
    SPLIT_MOST_FILES = 1024
};

typedef struct split_header {
    size_t file_count;
    byte_range range;  /* of its one file; empty if its files are whole */
    unsigned elements; /* see file_context */
    uint8_t parser_state;
} split_header;

void split_header_encode(const split_header *header, buffer *out);
split_header split_header_decode(cursor *in);

/* The site is left out. A decoded path points into the input. */
void split_file_encode(const input_file *file, buffer *out);
input_file split_file_decode(cursor *in);

/* What the split takes of one of its files. */
static inline byte_range split_share_of(const split_header *header, const input_file *file)
{
    return header->range.end > 0 ? header->range : (byte_range){0, file->extent};
}

/* Fills in `file` from its path. Refuses what can already be seen to be unusable. A table's
 * file adds to `evidence`. */
bool split_reader_probe(split_reader *reader, input_file *file, table_evidence *evidence,
                        note_sink notes, failure *why);

#endif
