#include "input/table/table_test.h"

#include "input/file_format.h"
#include "input/table/result_input.h"
#include "input/text/text_stream.h"

static bool holds_pairs(const char *path)
{
    uint64_t fingerprint = 0;
    result *opened = result_input_open(path, &fingerprint, &(failure){0});
    if (opened == NULL) {
        return false;
    }
    result_schema schema = result_get_schema(opened);
    bool are_pairs = !schema_is_table(&schema);
    result_close(opened);
    return are_pairs;
}

/* An archive's first member speaks for all. What cannot be read here is reported when it is mapped.
 */
static size_t read_head(byte_stream *bytes, const input_file *file, char *head)
{
    failure ignored = {0};
    text_stream text = {0};
    bool found = true;
    bool ok = text_stream_init(&text, bytes, &ignored) &&
              (!file->is_packed || (byte_stream_unpack(bytes, NO_NOTES, &ignored) &&
                                    byte_stream_next(bytes, &found, &ignored))) &&
              found && text_stream_examine(&text, &ignored) &&
              text_stream_select(&text, 0, UINT64_MAX, &ignored);
    size_t size = 0;
    for (size_t got = 1; ok && got > 0 && size + TEXT_LEAST_READ <= MR_HEAD_SIZE; size += got) {
        ok = text_stream_read(&text, head + size, MR_HEAD_SIZE - size, &got, &ignored);
        got = ok ? got : 0;
    }
    text_stream_free(&text);
    return size;
}

bool table_test_apply(byte_stream *bytes, input_file *file, failure *why)
{
    const input_format *format = bytes->format;
    mr_bytes start = byte_stream_head(bytes);
    if (result_input_recognise(file->path, file->is_folder ? NULL : &start)) {
        file->format = holds_pairs(file->path) ? &RESULT_FORMAT : file->format;
        return true;
    }
    if (file->format != &TEXT_TABLE_FORMAT) {
        return true;
    }
    char head[MR_HEAD_SIZE];
    mr_bytes text = mr_bytes_of(head, read_head(bytes, file, head));
    if (format->delimiter.size > 0 || !format->table_test(format->job_state, file->path, text)) {
        file->format = &TEXT_FORMAT;
    }
    byte_stream_close(bytes);
    return byte_stream_open_new(bytes, file, why);
}
