/* The interface of an input format. formats.c lists them.
 *
 * A file is probed when it is listed. The plan splits the extent that the probe gave into ranges,
 * and any rank reads a range. */
#ifndef INPUT_FILE_FORMAT_H
#define INPUT_FILE_FORMAT_H

#include "input/byte_stream.h"
#include "input/delivery.h"
#include "input/format.h"

/* One file, to probe or to read. */
typedef struct file_context {
    const input_format *format;
    byte_stream *bytes;
    void *state; /* the format's own: zeroed at first, and kept while files of that format follow */
    input_file file;
    note_sink notes;
    table_evidence *evidence; /* a table's probe adds to it */

    /* The rest is for reading. */
    bool is_range; /* other splits have the rest of the file */
    byte_range range;
    uint64_t sample_blocks; /* 0 to read it all */
    unsigned elements;      /* of all the plan's files, with the bit 1 << element for each */
    uint8_t parser_state;   /* of a table_range */
    delivery to;
} file_context;

typedef struct file_format {
    /* Whether to read the file that begins with `head`, or a folder if that is NULL. A format
     * without this takes any file. */
    bool (*recognise)(const input_format *format, const char *path, const mr_bytes *head);
    /* Fills in the rest of `file`, or refuses it. `bytes` is open, unless it is a folder. */
    bool (*probe)(file_context *context, failure *why);
    /* Delivers the records that begin in the range. `bytes` is not open yet. */
    bool (*read)(file_context *context, failure *why);

    const char *unit; /* of the extent, for messages; NULL if it means nothing to users */
    bool is_table;    /* it is for jobs that read tables, and the others are not */
    bool reads_empty_files;
    size_t state_size;
    void (*free_state)(void *state); /* what it points to; may be NULL */
} file_format;

extern const file_format TYPED_TABLE_FORMAT, TEXT_TABLE_FORMAT;
extern const file_format DATASET_FORMAT, RESULT_FORMAT, SOURCE_FORMAT, TEXT_FORMAT;

/* The first format that recognises it. Only for a folder can there be none. */
const file_format *file_format_find(const input_format *format, const char *path,
                                    const mr_bytes *head);

/* For sending to another rank. An unknown number gives NULL. */
uint64_t file_format_number(const file_format *format);
const file_format *file_format_by_number(uint64_t number);

/* For a format whose ranges are not bytes: samples by reading the range from its start. */
static inline void file_context_sample_in_order(file_context *context)
{
    if (context->sample_blocks > 0) {
        const input_file *file = &context->file;
        uint64_t size = context->range.end - context->range.start;
        delivery_sample(&context->to, scale_u64(file->expected, size, file->extent),
                        context->sample_blocks);
    }
}

#endif
