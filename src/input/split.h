/* The encoded form of a split: this header, then its files. It is never stored. */
#ifndef INPUT_SPLIT_H
#define INPUT_SPLIT_H

#include "input/text/boundary.h"

enum {
    SPLIT_MOST_FILES = 1024
};

typedef struct split_header {
    size_t file_count;
    bool is_range;     /* of its one file; otherwise its files are whole */
    byte_range range;  /* if so; of a result, in rows; of a dataset, in cells */
    mr_element common; /* of all the datasets in the plan */
} split_header;

void split_header_encode(const split_header *header, buffer *out);
split_header split_header_decode(cursor *in);

/* What the split takes of one of its files. */
static inline byte_range split_share_of(const split_header *header, const input_file *file)
{
    return header->is_range ? header->range : (byte_range){0, input_file_extent(file)};
}

#endif
