#include "parser/table_evidence.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/utf8.h"

void table_evidence_free(table_evidence *evidence)
{
    free(evidence->columns);
    name_index_free(&evidence->names);
    name_index_free(&evidence->paths);
    *evidence = (table_evidence){0};
}

const column_evidence *table_evidence_find(const table_evidence *evidence, const char *name)
{
    size_t at = name_index_find(&evidence->names, mr_string(name));
    return at != NAME_ABSENT ? &evidence->columns[at] : NULL;
}

size_t table_evidence_add(table_evidence *evidence, mr_bytes name, failure *why)
{
    column_evidence *columns = array_grow(evidence->columns, &evidence->capacity,
                                          evidence->count + 1, sizeof *columns, why);
    if (columns == NULL) {
        return NAME_ABSENT;
    }
    evidence->columns = columns;
    size_t at = name_index_add(&evidence->names, name, why);
    if (at == evidence->count) {
        columns[evidence->count++] = (column_evidence){.name = evidence->names.names[at].data};
    }
    if (evidence->count > TABLE_MOST_COLUMNS) {
        refuse(why, "the table has more than %d columns", TABLE_MOST_COLUMNS);
        return NAME_ABSENT;
    }
    return at;
}

const char *value_excerpt(mr_bytes value, char out[EXCERPT_SIZE])
{
    size_t at = 0;
    while (at < value.size && at + sizeof "1234..." <= EXCERPT_SIZE) {
        character next = utf8_decode(value.data + at, value.data + value.size);
        memcpy(out + at, value.data + at, next.size);
        if (next.code < ' ' || next.code == UTF8_INVALID) {
            out[at] = next.code == '\t' ? ' ' : '?';
        }
        at += next.size;
    }
    const char *tail = at < value.size ? "..." : "";
    memcpy(out + at, tail, strlen(tail) + 1);
    return out;
}

bool table_evidence_note(table_evidence *evidence, size_t column, value_kind kind, const char *path,
                         uint64_t offset, mr_bytes value, failure *why)
{
    if (column_has_seen(&evidence->columns[column], kind)) {
        return true;
    }
    size_t file = name_index_add(&evidence->paths, mr_string(path), why);
    if (file == NAME_ABSENT) {
        return false;
    }
    witness *first = &evidence->columns[column].first[kind];
    first->path = evidence->paths.names[file].data;
    first->offset = offset;
    value_excerpt(value, first->value);
    return true;
}

void table_evidence_encode(const table_evidence *evidence, buffer *out)
{
    buffer_put_u64(out, evidence->count);
    for (size_t i = 0; i < evidence->count; i++) {
        buffer_put_bytes(out, evidence->names.names[i]);
        for (size_t kind = 0; kind < VALUE_MISSING; kind++) {
            const witness *first = &evidence->columns[i].first[kind];
            buffer_put_u64(out, first->path != NULL);
            if (first->path != NULL) {
                buffer_put_string(out, first->path);
                buffer_put_u64(out, first->offset);
                buffer_put_string(out, first->value);
            }
        }
    }
}

bool table_evidence_merge(table_evidence *evidence, cursor *later, failure *why)
{
    for (size_t left = cursor_count(later); left > 0; left--) {
        size_t column = table_evidence_add(evidence, cursor_bytes(later), why);
        if (column == NAME_ABSENT) {
            return false;
        }
        for (value_kind kind = 0; kind < VALUE_MISSING; kind++) {
            if (cursor_u64(later) == 0) {
                continue;
            }
            const char *path = cursor_string(later);
            uint64_t offset = cursor_u64(later);
            mr_bytes value = mr_string(cursor_string(later));
            if (!table_evidence_note(evidence, column, kind, path, offset, value, why)) {
                return false;
            }
        }
    }
    return cursor_check(later, "the evidence of column types", why);
}

mr_type column_type(const column_evidence *column)
{
    bool fraction =
        column_has_seen(column, VALUE_DOUBLE) || column_has_seen(column, VALUE_AMBIGUOUS);
    bool number = fraction || column_has_seen(column, VALUE_INTEGER);
    if (column_has_seen(column, VALUE_TEXT) || column_has_seen(column, VALUE_OBJECT) ||
        number == column_has_seen(column, VALUE_BOOL)) {
        return MR_TEXT;
    }
    return fraction ? MR_DOUBLE : number ? MR_INT64 : MR_BOOL;
}

const witness *column_witness(const column_evidence *column)
{
    for (value_kind kind = 0; kind < VALUE_INTEGER && column_type(column) != MR_BOOL; kind++) {
        if (column_has_seen(column, kind)) {
            return &column->first[kind];
        }
    }
    return NULL;
}

bool column_is_listed(const column_evidence *column)
{
    for (value_kind kind = 0; kind < VALUE_MISSING; kind++) {
        if (kind != VALUE_OBJECT && column_has_seen(column, kind)) {
            return true;
        }
    }
    return !column_has_seen(column, VALUE_OBJECT);
}
