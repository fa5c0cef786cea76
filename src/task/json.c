/* The functions of millrace/json.h. */
#include <millrace/json.h>

#include <stdlib.h>

#include <millrace/task.h>

#include "base/array.h"
#include "base/module.h"
#include "base/utf8.h"
#include "input/parser/json_parser.h"
#include "input/parser/table_value.h"

struct mr_json {
    mr_task *task;
    const json_parser_module *module;
    json_parser *parser;
    buffer padded;
    buffer path;
    buffer members;
    buffer strings; /* each member's name and text */
};

mr_json *mr_json_new(mr_task *task)
{
    static module_handle handle = {.name = "json"};
    failure why = {0};
    const json_parser_module *module = module_load(&handle, &why);
    mr_json *self = module != NULL ? array_new(1, sizeof *self, &why) : NULL;
    if (self != NULL) {
        *self = (mr_json){.task = task, .module = module, .parser = module->create()};
    }
    if (self == NULL || self->parser == NULL) {
        mr_fail(task, "%s", self == NULL ? why.message : "out of memory");
        free(self);
        return NULL;
    }
    return self;
}

void mr_json_free(mr_json *parser)
{
    if (parser != NULL) {
        parser->module->destroy(parser->parser);
        buffer_free(&parser->padded);
        buffer_free(&parser->path);
        buffer_free(&parser->members);
        buffer_free(&parser->strings);
        free(parser);
    }
}

static mr_type type_of(const json_member *member)
{
    switch (member->kind) {
    case JSON_NULL:
        return MR_NONE;
    case JSON_BOOL:
        return MR_BOOL;
    case JSON_DOUBLE:
        return MR_DOUBLE;
    case JSON_INTEGER:
        return classify_value(member->text, NUMBERS_POINT, false, &(parsed_number){0}) ==
                       VALUE_INTEGER
                   ? MR_INT64
                   : MR_TEXT;
    default:
        return MR_TEXT;
    }
}

static void keep(mr_json *self, mr_bytes text)
{
    buffer_append(&self->strings, text.data, text.size);
    buffer_append(&self->strings, "", 1);
}

static void flatten(mr_json *self, const json_member *members, size_t count)
{
    size_t prefix = self->path.size;
    for (size_t at = 0; at < count; at += 1 + members[at].nested) {
        const json_member *member = &members[at];
        self->path.size = prefix;
        buffer_append(&self->path, member->name.data,
                      member->name.size > 0 ? strnlen(member->name.data, member->name.size) : 0);
        if (member->nested > 0) {
            buffer_append(&self->path, ".", 1);
            flatten(self, member + 1, member->nested);
            continue;
        }
        keep(self, buffer_bytes(&self->path));
        keep(self, member->text);
        mr_member flat = {.size = member->text.size, .type = type_of(member)};
        buffer_append(&self->members, &flat, sizeof flat);
    }
}

bool mr_json_parse(mr_json *parser, mr_bytes text, const mr_member **members, size_t *count)
{
    static const char PADDING[JSON_PADDING] = {0};
    if (parser == NULL) {
        return false;
    }
    parser->padded.size = parser->path.size = parser->members.size = parser->strings.size = 0;
    buffer_append(&parser->padded, text.data, text.size);
    buffer_append(&parser->padded, PADDING, sizeof PADDING);
    const json_member *nested = NULL;
    const char *problem = NULL;
    mr_status status =
        parser->padded.failed
            ? MR_FAILED
            : parser->module->parse(parser->parser, mr_bytes_of(parser->padded.data, text.size),
                                    &nested, count, &problem);
    if (status == MR_REFUSED) {
        return false;
    }
    flatten(parser, nested, status == MR_OK ? *count : 0);
    if (status != MR_OK || parser->path.failed || parser->members.failed ||
        parser->strings.failed) {
        mr_fail(parser->task, "out of memory");
        return false;
    }
    mr_member *flat = (mr_member *)(void *)parser->members.data;
    *members = flat;
    *count = parser->members.size / sizeof *flat;
    const char *next = parser->strings.data;
    for (size_t i = 0; i < *count; i++) {
        flat[i].name = next;
        flat[i].text = next + strlen(next) + 1;
        next = flat[i].text + flat[i].size + 1;
    }
    return true;
}

void mr_json_write_string(FILE *out, mr_bytes text)
{
    putc('"', out);
    for (size_t at = 0; at < text.size;) {
        character next = utf8_decode(text.data + at, text.data + text.size);
        if (next.code == '"' || next.code == '\\' || next.code == '\n') {
            fprintf(out, "\\%c", next.code == '\n' ? 'n' : (char)next.code);
        } else if (next.code < ' ' || next.code == UTF8_INVALID) {
            fprintf(out, "\\u%04x", next.code < ' ' ? next.code : 0xfffd);
        } else {
            fwrite_unlocked(text.data + at, 1, next.size, out);
        }
        at += next.size;
    }
    putc('"', out);
}
