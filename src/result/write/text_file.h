/* Where text goes: one file after another or standard output, compressed or not. */
#ifndef RESULT_WRITE_TEXT_FILE_H
#define RESULT_WRITE_TEXT_FILE_H

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/new_file.h"
#include "result/write/format_writer.h"

/* Once nobody reads standard output any more, the calls are false without a failure. */
typedef struct text_file {
    buffer pending; /* append to it, and then call text_file_flush_if_full */
    size_t block_size;
    uint64_t flushed; /* before compression */
    uint64_t stored;
    bool is_temporary;
    compressor packer;
    checksum *sum; /* only for parts */
    new_file file; /* not open for standard output */
    writeback recent;
} text_file;

/* Free it after a failure too. */
bool text_file_init(text_file *out, const writer_settings *settings, failure *why);
void text_file_free(text_file *out);

/* A NULL path is standard output. */
bool text_file_begin(text_file *out, const char *path, failure *why);
bool text_file_flush(text_file *out, failure *why);

static inline bool text_file_flush_if_full(text_file *out, failure *why)
{
    return (out->pending.size < out->block_size && !out->pending.failed) ||
           text_file_flush(out, why);
}

/* Appends text, without a copy if it is long. */
bool text_file_put(text_file *out, mr_bytes text, failure *why);

/* Appends the first `size` bytes of a file that is already compressed as this one is. */
bool text_file_put_file(text_file *out, const char *path, uint64_t size, const interrupt *stop,
                        failure *why);

/* Closes it without syncing, and sets the summary's `bytes` and `checksum`. */
bool text_file_end(text_file *out, part_summary *summary, failure *why);

#endif
