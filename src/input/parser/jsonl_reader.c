#include "input/parser/jsonl_reader.h"

#include "base/array.h"
#include "base/module.h"
#include "base/quantity.h"
#include "base/utf8.h"

_Static_assert((int)WINDOW_PADDING >= (int)JSON_PADDING, "the parser reads past a line");

/* Finds the line at `next`, or more of it than the limit. */
static jsonl_step find_line(jsonl_reader *reader, bool may_move, mr_bytes *line, failure *why)
{
    size_t limit = table_record_limit(reader->request->options);
    for (size_t size = may_move;; size = min_u64(line->size * 2, limit) + 1) {
        if (size == 0 && reader->next > reader->window.offset + reader->window.bytes.size) {
            return JSONL_MUST_MOVE;
        }
        if (!table_window_view(&reader->window, reader->next, size, line, why)) {
            return JSONL_FAILED;
        }
        const char *end = memchr(line->data, '\n', line->size);
        if (end != NULL) {
            line->size = (size_t)(end - line->data);
            return JSONL_ROW;
        }
        if (reader->window.at_end || line->size > limit) {
            return line->size > 0 ? JSONL_ROW : JSONL_END;
        }
        if (!may_move) {
            return JSONL_MUST_MOVE;
        }
    }
}

bool jsonl_reader_open(jsonl_reader *reader, const table_request *request, failure *why)
{
    *reader =
        (jsonl_reader){.request = request,
                       .window = {.source = request->source, .reads_little = request->is_sample}};
    static module_handle handle = {.name = "json"};
    reader->module = module_load(&handle, why);
    if (reader->module == NULL) {
        return false;
    }
    reader->parser = reader->module->create();
    if (reader->parser == NULL) {
        return fail_memory(why);
    }
    if (request->range.start == 0) {
        return true;
    }
    mr_bytes line = {0};
    reader->next = request->range.start - 1;
    bool ok = find_line(reader, true, &line, why) != JSONL_FAILED;
    /* The range in which an overlong line starts refuses it. */
    bool overlong = line.size > table_record_limit(request->options);
    reader->next = overlong ? UINT64_MAX : reader->next + line.size + 1;
    return ok;
}

void jsonl_reader_close(jsonl_reader *reader)
{
    if (reader->parser != NULL) {
        reader->module->destroy(reader->parser);
    }
    table_window_free(&reader->window);
}

/* About what the parser allocates for the values of a long line. */
static uint64_t parser_memory(mr_bytes line)
{
    uint64_t size = 0;
    for (size_t i = 0; i < line.size; i++) {
        char byte = line.data[i];
        size += byte == ':' ? 2 * sizeof(json_member) : byte == ',' || byte == '[' ? 8 : 0;
    }
    return size;
}

/* False with no failure for a line that is skipped. */
static bool parse_line(jsonl_reader *reader, mr_bytes line, bool overlong, failure *why)
{
    const table_request *request = reader->request;
    table_window *window = &reader->window;
    if (line.size > 0 && line.data[0] == '[') {
        return refuse_at(request, window, reader->offset, why,
                         "this is a JSON array, but JSON Lines has one object on each line; "
                         "jq -c '.[]' converts it");
    }
    if (overlong) {
        return refuse_at(request, window, reader->offset, why,
                         "the line is longer than the limit of %zu bytes",
                         table_record_limit(request->options));
    }
    uint64_t memory = request->options->memory;
    if (memory > 0 && line.size > memory / 512 && parser_memory(line) > memory / 4) {
        return refuse_at(request, window, reader->offset, why,
                         "the line has so many values that it needs --memory %zuM or more",
                         (size_t)divide_up(4 * parser_memory(line), MIB));
    }
    const char *problem = "";
    mr_status status =
        reader->module->parse(reader->parser, line, &reader->members, &reader->count, &problem);
    if (status != MR_REFUSED) {
        return status == MR_OK || fail_memory(why);
    }
    if (table_skip_row(request, reader->offset, &reader->bad_rows)) {
        return false;
    }
    if (utf8_valid_prefix(line) < line.size) {
        return refuse_at(request, window, reader->offset, why, "the line %s", NOT_UTF8);
    }
    char excerpt[EXCERPT_SIZE];
    return refuse_at(request, window, reader->offset, why, "'%s' is not one whole JSON object. %s",
                     value_excerpt(line, excerpt), problem);
}

jsonl_step jsonl_reader_next(jsonl_reader *reader, bool may_move, failure *why)
{
    while (reader->next < reader->request->range.end) {
        mr_bytes line = {0};
        jsonl_step step = find_line(reader, may_move, &line, why);
        if (step != JSONL_ROW) {
            return step;
        }
        reader->offset = reader->next;
        reader->next += line.size + 1;
        bool overlong = line.size > table_record_limit(reader->request->options);
        size_t mark = byte_order_mark_size(line);
        line = mr_bytes_of(line.data + mark, line.size - mark);
        line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
        line = trim_spaces(line);
        if ((line.size > 0 || overlong) && parse_line(reader, line, overlong, why)) {
            return JSONL_ROW;
        }
        if (failure_is_set(why)) {
            return JSONL_FAILED;
        }
    }
    return JSONL_END;
}
