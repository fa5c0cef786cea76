#include "input/parser/table_evidence.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/utf8.h"
#include "record/columns.h"

void table_evidence_free(table_evidence *evidence)
{
    free(evidence->columns);
    name_index_free(&evidence->names);
    name_index_free(&evidence->paths);
    *evidence = (table_evidence){0};
}

void table_evidence_forget_values(table_evidence *evidence)
{
    for (size_t i = 0; i < evidence->count; i++) {
        memset(evidence->columns[i].first, 0, sizeof evidence->columns[i].first);
    }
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

/* The evidence's own copy, or NULL. */
static const char *keep_path(table_evidence *evidence, const char *path, failure *why)
{
    size_t file = name_index_add(&evidence->paths, mr_string(path), why);
    return file != NAME_ABSENT ? evidence->paths.names[file].data : NULL;
}

static bool add_witness(table_evidence *evidence, witness *first, witness found, failure *why)
{
    if (first->path != NULL || found.path == NULL) {
        return true;
    }
    *first = found;
    first->path = keep_path(evidence, found.path, why);
    return first->path != NULL;
}

bool table_evidence_note(table_evidence *evidence, size_t column, value_kind kind,
                         table_window *window, uint64_t offset, mr_bytes value, failure *why)
{
    if (column_has_seen(&evidence->columns[column], kind)) {
        return true;
    }
    witness found = {.path = window->source->path, .offset = offset};
    found.line = window->source->seek == NULL ? table_window_line(window, offset) : 0;
    value_excerpt(value, found.value);
    return add_witness(evidence, &evidence->columns[column].first[kind], found, why);
}

bool field_widens_to(const mr_field *from, const mr_field *to)
{
    return field_same_type(from, to) ||
           (from->type == MR_INT64 && to->type == MR_DOUBLE && from->length == to->length) ||
           ((from->type == MR_TEXT || from->type > 0) && to->type == MR_BYTES);
}

static bool add_declaration(table_evidence *evidence, column_evidence *column, declaration found,
                            failure *why)
{
    declaration *kept = &column->declared;
    if (found.path == NULL || (kept->path != NULL && field_widens_to(&found.field, &kept->field))) {
        return true;
    }
    if (kept->path != NULL && !field_widens_to(&kept->field, &found.field)) {
        kept = &column->conflict;
        if (kept->path != NULL) {
            return true;
        }
    }
    kept->field =
        (mr_field){.type = found.field.type, .length = found.field.length, .utc = found.field.utc};
    kept->path = keep_path(evidence, found.path, why);
    return kept->path != NULL;
}

bool table_evidence_declare(table_evidence *evidence, const mr_field *field, const char *path,
                            failure *why)
{
    size_t at = table_evidence_add(evidence, mr_string(field->name), why);
    return at != NAME_ABSENT &&
           add_declaration(evidence, &evidence->columns[at], (declaration){path, *field}, why);
}

static void encode_declaration(const declaration *declared, buffer *out)
{
    buffer_put_u64(out, declared->path != NULL);
    if (declared->path != NULL) {
        buffer_put_string(out, declared->path);
        buffer_put_u64(out, (uint32_t)declared->field.type);
        buffer_put_u64(out, declared->field.length);
        buffer_put_u64(out, declared->field.utc);
    }
}

static declaration decode_declaration(cursor *in)
{
    declaration declared = {0};
    if (cursor_u64(in) != 0) {
        declared.path = cursor_string(in);
        declared.field.type = (mr_type)cursor_u32(in);
        declared.field.length = cursor_u32(in);
        declared.field.utc = cursor_u64(in) != 0;
    }
    return declared;
}

static void encode_witness(const witness *first, buffer *out)
{
    buffer_put_u64(out, first->path != NULL);
    if (first->path != NULL) {
        buffer_put_string(out, first->path);
        buffer_put_u64(out, first->offset);
        buffer_put_u64(out, first->line);
        buffer_put_string(out, first->value);
    }
}

static witness decode_witness(cursor *in)
{
    witness first = {0};
    if (cursor_u64(in) != 0) {
        first.path = cursor_string(in);
        first.offset = cursor_u64(in);
        first.line = cursor_u64(in);
        snprintf(first.value, sizeof first.value, "%s", cursor_string(in));
    }
    return first;
}

void table_evidence_encode(const table_evidence *evidence, buffer *out)
{
    buffer_put_u64(out, evidence->is_partial);
    buffer_put_u64(out, evidence->count);
    for (size_t i = 0; i < evidence->count; i++) {
        const column_evidence *column = &evidence->columns[i];
        buffer_put_bytes(out, evidence->names.names[i]);
        buffer_put_u64(out, column->has_exact_case);
    }
    for (size_t i = 0; i < evidence->count; i++) {
        const column_evidence *column = &evidence->columns[i];
        encode_declaration(&column->declared, out);
        encode_declaration(&column->conflict, out);
        for (size_t kind = 0; kind < VALUE_MISSING; kind++) {
            encode_witness(&column->first[kind], out);
        }
    }
}

/* Finds the place of each later column. Exact names choose first. */
static bool place_columns(table_evidence *evidence, cursor *later, size_t *places, size_t count,
                          failure *why)
{
    size_t known = evidence->count;
    bool *taken = array_new(known, sizeof *taken, why);
    cursor names = *later;
    for (size_t i = 0; taken != NULL && i < count; i++) {
        places[i] = name_index_find(&evidence->names, cursor_bytes(&names));
        cursor_u64(&names);
        if (places[i] != NAME_ABSENT) {
            taken[places[i]] = true;
        }
    }
    bool ok = taken != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        mr_bytes name = cursor_bytes(later);
        bool has_exact_case = cursor_u64(later) != 0;
        size_t alike = name_index_match(&evidence->names, name);
        if (!has_exact_case && alike < known && !taken[alike]) {
            taken[alike] = true;
            places[i] = alike;
        } else if (places[i] == NAME_ABSENT) {
            places[i] = table_evidence_add(evidence, name, why);
        }
        ok = places[i] != NAME_ABSENT;
        if (ok) {
            evidence->columns[places[i]].has_exact_case |= has_exact_case;
        }
    }
    free(taken);
    return ok;
}

bool table_evidence_merge(table_evidence *evidence, cursor *later, failure *why)
{
    evidence->is_partial |= cursor_u64(later) != 0;
    size_t count = cursor_count(later);
    size_t *places = array_new(count, sizeof *places, why);
    bool ok = places != NULL && place_columns(evidence, later, places, count, why);
    for (size_t i = 0; ok && i < count; i++) {
        column_evidence *column = &evidence->columns[places[i]];
        for (int declarations = 0; ok && declarations < 2; declarations++) {
            ok = add_declaration(evidence, column, decode_declaration(later), why);
        }
        for (value_kind kind = 0; ok && kind < VALUE_MISSING; kind++) {
            ok = add_witness(evidence, &column->first[kind], decode_witness(later), why);
        }
    }
    free(places);
    return ok && cursor_check(later, "the evidence of column types", why);
}

bool table_evidence_join(table_evidence *evidence, const table_evidence *later, failure *why)
{
    buffer encoded = {0};
    table_evidence_encode(later, &encoded);
    cursor in = cursor_over(buffer_bytes(&encoded));
    bool ok = buffer_check(&encoded, why) && table_evidence_merge(evidence, &in, why);
    buffer_free(&encoded);
    return ok;
}

mr_type column_type(const column_evidence *column)
{
    bool fraction =
        column_has_seen(column, VALUE_DOUBLE) || column_has_seen(column, VALUE_AMBIGUOUS);
    if (column->declared.path != NULL) {
        const mr_field *declared = &column->declared.field;
        return declared->type == MR_INT64 && declared->length == 0 && fraction ? MR_DOUBLE
                                                                               : declared->type;
    }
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
    return column->declared.path != NULL || !column_has_seen(column, VALUE_OBJECT);
}
