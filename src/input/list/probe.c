#include "input/list/probe.h"

#include <unistd.h>

#include "base/array.h"
#include "input/array/arrays.h"
#include "input/codec/signature.h"
#include "input/table/result_rows.h"

/* The stated size is that of one frame, and gzip's wraps at 4 GiB, so it can be far too small. */
static bool estimate_unpacked(const text_stream *text, input_file *file, failure *why)
{
    enum {
        USUAL_RATIO = 4,
        HIGHEST_RATIO = 1000
    };
    uint64_t stated = 0;
    uint8_t trailer[4];
    if (signature_codec(file->path, byte_stream_head(&text->bytes)) == &TAR_CODEC) {
        stated = file->size;
    } else if (file->kind == FILE_ZSTD) {
        stated = zstd_frame_content_size(byte_stream_head(&text->bytes));
    } else if (file->kind == FILE_GZIP && file->size >= sizeof trailer) {
        if (!input_file_read(file, text->bytes.fd, trailer, sizeof trailer,
                             file->size - sizeof trailer, why)) {
            return false;
        }
        stated = little_endian(trailer, sizeof trailer);
    }
    file->expected = stated >= file->size ? min_u64(stated, HIGHEST_RATIO * file->size)
                                          : USUAL_RATIO * file->size;
    return true;
}

static void note_if_empty(const input_file *file, note_sink notes)
{
    if (file->size == 0 && signature_codec_by_name(file->path) != NULL) {
        note(notes, NOTE_WARNING, file->path, "%s has no bytes at all, and is read as empty",
             file->path);
    }
}

/* Files under /proc have contents but no size. */
static bool check_truly_empty(const text_stream *text, const input_file *file, failure *why)
{
    char byte;
    struct stat status;
    return pread(text->bytes.fd, &byte, 1, 0) <= 0 || fstat(text->bytes.fd, &status) != 0 ||
           status.st_size > 0 ||
           refuse(why, "%s does not tell its size: copy it to a regular file first", file->path);
}

static bool can_split(const text_stream *text)
{
    if (text->format->read != NULL) {
        return text->format->sharing == MR_BYTE_RANGES;
    }
    /* To be skipped as a whole for an invalid byte, a converted file must be in one split. */
    return text->encoding.name == NULL ||
           (text->encoding.unit > 0 && !text->format->skip_bad_files);
}

static bool probe_plain(text_stream *text, input_file *file, note_sink notes, failure *why)
{
    note_if_empty(file, notes);
    if (!text_stream_examine(text, why) ||
        (file->size == 0 && !check_truly_empty(text, file, why)) ||
        !format_check_size(text->format, file->path, false, file->size, why) ||
        !text_stream_has_cr_lines(text, &file->cr_lines, why)) {
        return false;
    }
    file->expected = file->size;
    file->splittable = can_split(text);
    return true;
}

static bool probe_open_file(text_stream *text, input_file *file, note_sink notes, failure *why)
{
    if (text->format->dataset != NULL) {
        return arrays_probe(text->format, file, why);
    }
    if (signature_is_hdf5(byte_stream_head(&text->bytes)) &&
        rows_recognise(text->format, file->path)) {
        file->kind = FILE_RESULT;
        return rows_probe(text->format, file, why);
    }
    if (text->format->only_rows) {
        return refuse(why, "%s is not a Millrace result, and this job reads only results",
                      file->path);
    }
    return file->kind == FILE_PLAIN ? probe_plain(text, file, notes, why)
                                    : estimate_unpacked(text, file, why);
}

bool probe_file(text_stream *text, input_file *file, note_sink notes, failure *why)
{
    if (file->kind == FILE_RESULT) {
        return rows_probe(text->format, file, why);
    }
    bool ok =
        byte_stream_open_new(&text->bytes, file, why) && probe_open_file(text, file, notes, why);
    byte_stream_close(&text->bytes);
    return ok;
}
