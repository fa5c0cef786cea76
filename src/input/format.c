#include "input/format.h"

#include <inttypes.h>

const codec *format_codec(const input_format *format, const char *path, mr_bytes head)
{
    const codec *found = codec_detect(path, head);
    /* To such a reader a zip or a tar may be one document, as NumPy's .npz is. */
    if (format_takes_whole_files(format)) {
        return found == &GZIP_CODEC || found == &ZSTD_CODEC ? found : NULL;
    }
    if (format->record_size == 0 || codec_by_name(path) != NULL) {
        return found;
    }
    /* Binary records may begin as LZMA does by chance, or with gzip's two bytes; its method and
     * reserved flags make them 27 bits. */
    bool by_chance = found == &LZMA_CODEC ||
                     (found == &GZIP_CODEC &&
                      (head.size < 4 || head.data[2] != 8 || (head.data[3] & 0xe0) != 0));
    return by_chance ? NULL : found;
}

bool format_check_size(const input_format *format, const char *path, bool unpacked, uint64_t size,
                       failure *why)
{
    return format->record_size == 0 || size % format->record_size == 0 ||
           refuse(why, "%s has %" PRIu64 " bytes%s, which is no multiple of the record size, %zu",
                  path, size, unpacked ? " once unpacked" : "", format->record_size);
}

bool format_refuse_record(const char *path, uint64_t offset, uint64_t size, failure *why)
{
    if (size > LARGEST_RECORD) {
        return refuse(why,
                      "%s: the record at byte %" PRIu64 " is larger than 1 GiB, the most that any "
                      "--memory admits (does the file need --delimiter?)",
                      path, offset);
    }
    return refuse(why, "%s: the record at byte %" PRIu64 " has %s, and needs --memory %s", path,
                  offset, quantity_show_size(size).text, quantity_memory_for(size).text);
}

bool format_skip_file(const input_format *format, const char *path, note_sink notes, failure *why)
{
    if (!format->skip_bad_files || why->status != MR_REFUSED) {
        return false;
    }
    note(notes, NOTE_SKIPPED_FILE, path, "skipped a file: %s", why->message);
    failure_clear(why);
    return true;
}
