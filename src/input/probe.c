#include "input/probe.h"

#include <unistd.h>

#include "base/array.h"
#include "input/arrays.h"
#include "input/rows.h"
#include "input/signature.h"

static mr_bytes stored_head(const text_stream *text)
{
    return mr_bytes_of(text->bytes.head, text->bytes.head_size);
}

/* The stated size is that of one frame, and gzip's wraps at 4 GiB, so it can be far too small. */
static bool estimate_unpacked(const text_stream *text, input_file *file, failure *why)
{
    enum {
        USUAL_RATIO = 4,
        HIGHEST_RATIO = 1000
    };
    uint64_t stated = 0;
    uint8_t trailer[4];
    if (file->kind == FILE_ZSTD) {
        stated = zstd_frame_content_size(stored_head(text));
    } else if (file->size >= sizeof trailer) {
        if (!input_file_read(file, text->bytes.fd, trailer, sizeof trailer,
                             file->size - sizeof trailer, why)) {
            return false;
        }
        for (size_t i = sizeof trailer; i-- > 0;) {
            stated = stated << 8 | trailer[i];
        }
    }
    file->expected = stated >= file->size ? min_u64(stated, HIGHEST_RATIO * file->size)
                                          : USUAL_RATIO * file->size;
    return true;
}

/* Binary records may begin as a compressed file does, by chance. */
static bool is_chance_signature(text_stream *text, const input_file *file)
{
    size_t record_size = text->format->record_size;
    if (record_size == 0 || file->size % record_size != 0 ||
        signature_kind_by_name(file->path) != FILE_PLAIN) {
        return false;
    }
    /* gzip's two bytes are too few to go by; its method and reserved flags make them 27 bits. */
    mr_bytes head = stored_head(text);
    return file->kind == FILE_GZIP &&
           (head.size < 4 || head.data[2] != 8 || (head.data[3] & 0xe0) != 0);
}

static bool has_control_bytes(mr_bytes head)
{
    for (size_t i = 0; i < head.size; i++) {
        unsigned char byte = (unsigned char)head.data[i];
        if (byte < '\a' || byte == 0x1f) {
            return true;
        }
    }
    return false;
}

/* A file named as compressed, and not so, is either text that something unpacked or a wreck. */
static bool check_name(const text_stream *text, const input_file *file, note_sink notes,
                       failure *why)
{
    file_kind promised = signature_kind_by_name(file->path);
    if (promised == FILE_PLAIN) {
        return true;
    }
    if (file->size == 0) {
        note(notes, NOTE_WARNING, file->path, "%s has no bytes at all, and is read as empty",
             file->path);
        return true;
    }
    mr_bytes head = stored_head(text);
    bool cut_in_signature = head.size < 4 && bytes_start_with(mr_string("\x28\xb5\x2f"), head);
    bool wrecked = cut_in_signature || (format_is_text(text->format) &&
                                        text->encoding.name == NULL && has_control_bytes(head));
    return !wrecked || refuse(why, "%s is a damaged %s file: it does not begin as one", file->path,
                              signature_kind_name(promised));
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
    if (!text_stream_examine(text, notes, why) || !check_name(text, file, notes, why) ||
        (file->size == 0 && !check_truly_empty(text, file, why)) ||
        !format_check_size(text->format, file, file->size, why) ||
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
    if (signature_is_hdf5(stored_head(text)) && rows_recognise(text->format, file->path)) {
        file->kind = FILE_RESULT;
        return rows_probe(text->format, file, why);
    }
    if (text->format->only_rows) {
        return refuse(why, "%s is not a Millrace result, and this job reads only results",
                      file->path);
    }
    if (is_chance_signature(text, file)) {
        file->kind = FILE_PLAIN;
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
