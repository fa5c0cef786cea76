#include "result/commit/join_text.h"

#include <unistd.h>

#include "result/render/table_text.h"
#include "result/write/text_file.h"

static void put_header(text_file *out, const part_merge_request *parts,
                       const writer_settings *settings)
{
    bool exact = false;
    for (size_t i = 0; i < parts->part_count; i++) {
        exact |= parts->parts[i].summary.needs_exact;
    }
    text_dialect dialect = text_dialect_of(&settings->schema, settings->stored, settings->kind);
    if (dialect.has_columns && settings->form == PART_FINAL) {
        mr_field pair[2];
        mr_schema columns = writer_columns(&settings->schema, pair);
        table_text_header(&columns, dialect, exact, &out->pending);
    }
}

static bool put_fragments(text_file *out, const part_merge_request *parts, failure *why)
{
    bool going = true;
    for (size_t i = 0; going && i < parts->part_count; i++) {
        const part_file *part = &parts->parts[i];
        going = part_check_size(part, why) &&
                text_file_put_file(out, part->path, part->summary.bytes, parts->stop, why);
    }
    return going;
}

static bool merge_lines(text_file *out, const part_merge_request *parts, failure *why)
{
    merge *lines = part_merge(parts, why);
    bool going = lines != NULL;
    for (record line; going && merge_next(lines, &line, why);) {
        going = text_file_put(out, line.value, why);
    }
    merge_close(lines);
    return going && !failure_is_set(why);
}

bool join_text(const part_merge_request *parts, const writer_settings *settings, const char *path,
               failure *why)
{
    text_file out;
    if (text_file_init(&out, settings, why) && text_file_begin(&out, path, why)) {
        put_header(&out, parts, settings);
        bool keyed = parts->part_count > 0 && parts->parts[0].summary.form == PART_KEYED_LINES;
        if (keyed ? merge_lines(&out, parts, why) : put_fragments(&out, parts, why)) {
            text_file_end(&out, &(part_summary){0}, why);
        }
    }
    text_file_free(&out);
    return !failure_is_set(why);
}

bool join_text_around(const part_merge_request *parts, const writer_settings *settings,
                      const char *path, uint64_t size, uint64_t *offset, failure *why)
{
    text_file out;
    part_summary whole = {0};
    if (text_file_init(&out, settings, why) && text_file_begin(&out, path, why)) {
        put_header(&out, parts, settings);
        bool ok = text_file_flush(&out, why);
        *offset = out.stored;
        out.stored += size;
        if (ok && text_file_end(&out, &whole, why) && truncate(path, (off_t)whole.bytes) != 0) {
            fail_errno(why, "cannot write %s", path);
        }
    }
    text_file_free(&out);
    return !failure_is_set(why);
}
