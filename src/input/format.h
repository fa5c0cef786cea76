/* What a job's input_format asks of files and records. */
#ifndef INPUT_FORMAT_H
#define INPUT_FORMAT_H

#include "base/quantity.h"
#include "input/codec/codec.h"
#include "input/input.h"
#include "input/input_file.h"

/* The largest record under any --memory. */
#define LARGEST_RECORD GIB

static inline bool format_is_text(const input_format *format)
{
    return format->record_size == 0 && format->read == NULL && format->datasets == NULL;
}

static inline bool format_is_lines(const input_format *format)
{
    return format_is_text(format) && format->delimiter.size == 0;
}

/* The codec to unpack a file that begins with `head`, or NULL to read it as it is. */
const codec *format_codec(const input_format *format, const char *path, mr_bytes head);

/* Refuses a file of `size` bytes that does not hold whole fixed records. */
bool format_check_size(const input_format *format, const char *path, bool unpacked, uint64_t size,
                       failure *why);

/* Refuses a record of `size` bytes, naming the --memory that would admit it. */
bool format_refuse_record(const char *path, uint64_t offset, uint64_t size, failure *why);

/* With --skip-bad-files, turns the refusal of a file into a note and returns true. */
bool format_skip_file(const input_format *format, const char *path, note_sink notes, failure *why);

static inline bool format_takes_whole_files(const input_format *format)
{
    return format->read != NULL && format->sharing == MR_WHOLE_FILES;
}

#endif
