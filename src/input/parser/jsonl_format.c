/* JSON Lines as a format of table. A column is named by the path of its member, as in a.b. */
#include <stdlib.h>

#include "base/array.h"
#include "input/parser/jsonl_reader.h"
#include "input/parser/known_table.h"

enum {
    HEAD_SIZE = 64 * 1024,
    SAMPLE_SIZE = 16 * 1024,
    SAMPLES = 4,
    REMEMBERED_MEMBERS = 256
};

typedef struct jsonl_pass jsonl_pass;

/* A scan or a read. */
struct jsonl_pass {
    jsonl_reader reader;
    name_index paths; /* the wanted columns, then the objects that hold them */
    size_t columns;
    buffer path;
    size_t recent[REMEMBERED_MEMBERS]; /* the path that each member of the last line had */
    /* `column` is the path's number, or NAME_ABSENT. */
    bool (*visit)(jsonl_pass *pass, const json_member *member, mr_bytes path, size_t column,
                  failure *why);

    table_evidence *evidence;

    mr_builder *builder;
    column_target *targets;
    size_t rows;
};

static bool open_pass(jsonl_pass *pass, const table_request *request, size_t columns, failure *why)
{
    const mr_field *fields = columns > 0 ? request->schema->fields : NULL;
    pass->columns = columns;
    for (size_t i = 0; i < columns; i++) {
        if (name_index_add(&pass->paths, mr_string(fields[i].name), why) != i) {
            return fail(why, "column '%s' is wanted twice", fields[i].name);
        }
    }
    for (size_t i = 0; i < columns; i++) {
        const char *name = fields[i].name;
        for (const char *dot = name; (dot = strchr(dot, '.')) != NULL; dot++) {
            mr_bytes holder = mr_bytes_of(name, (size_t)(dot - name));
            if (name_index_add(&pass->paths, holder, why) == NAME_ABSENT) {
                return false;
            }
        }
    }
    return jsonl_reader_open(&pass->reader, request, why);
}

static void close_pass(jsonl_pass *pass)
{
    jsonl_reader_close(&pass->reader);
    name_index_free(&pass->paths);
    buffer_free(&pass->path);
    mr_builder_free(pass->builder);
    free(pass->targets);
}

/* Lines mostly have the same members in the same order. */
static size_t find_path(jsonl_pass *pass, size_t member, mr_bytes path)
{
    size_t *recent = &pass->recent[member % REMEMBERED_MEMBERS];
    if (*recent >= pass->paths.count || !mr_equal(pass->paths.names[*recent], path)) {
        *recent = name_index_find(&pass->paths, path);
    }
    return *recent;
}

/* Visits the members from `at` to `end`, whose paths start with `prefix` bytes of pass->path. */
static bool visit_members(jsonl_pass *pass, size_t at, size_t end, size_t prefix, failure *why)
{
    bool all = pass->reader.request->all_columns;
    for (; at < end; at += 1 + pass->reader.members[at].nested) {
        const json_member *member = &pass->reader.members[at];
        mr_bytes path = member->name;
        if (prefix > 0 || member->nested > 0) {
            pass->path.size = prefix;
            buffer_append(&pass->path, path.data, path.size);
            buffer_append(&pass->path, ".", 1);
            if (!buffer_check(&pass->path, why)) {
                return false;
            }
            path = mr_bytes_of(pass->path.data, pass->path.size - 1);
        }
        size_t column = find_path(pass, at, path);
        if (column == NAME_ABSENT && !all) {
            continue;
        }
        if (!pass->visit(pass, member, path, column, why) ||
            (member->nested > 0 &&
             !visit_members(pass, at + 1, at + 1 + member->nested, path.size + 1, why))) {
            return false;
        }
    }
    return true;
}

static bool refuse_member(jsonl_pass *pass, const json_member *member, mr_bytes path,
                          const char *problem, failure *why)
{
    char name[EXCERPT_SIZE];
    return refuse_value(pass->reader.request, &pass->reader.window, pass->reader.offset,
                        value_excerpt(path, name), member->text, problem, why);
}

static value_kind kind_of(const json_member *member, parsed_number *number)
{
    switch (member->kind) {
    case JSON_NULL:
        return VALUE_MISSING;
    case JSON_BOOL:
        return VALUE_BOOL;
    case JSON_INTEGER:
        return classify_value(member->text, NUMBERS_POINT, false, number);
    case JSON_DOUBLE:
        number->real = member->real;
        return VALUE_DOUBLE;
    default:
        return member->nested > 0 ? VALUE_OBJECT : VALUE_TEXT;
    }
}

static bool scan_member(jsonl_pass *pass, const json_member *member, mr_bytes path, size_t column,
                        failure *why)
{
    const table_request *request = pass->reader.request;
    if (!request->all_columns && column >= pass->columns) {
        return true;
    }
    if (memchr(path.data, '\0', path.size) != NULL) {
        return refuse_member(pass, member, path, "has a NUL in its name", why);
    }
    parsed_number number;
    size_t entry = table_evidence_add(pass->evidence, path, why);
    if (entry == NAME_ABSENT ||
        !table_check_width(
            request->options,
            max_u64(pass->evidence->count, request->all_columns ? pass->reader.count : 0), 0,
            why)) {
        return false;
    }
    pass->evidence->columns[entry].has_exact_case = true;
    return table_evidence_note(pass->evidence, entry, kind_of(member, &number),
                               &pass->reader.window, pass->reader.offset, member->text, why);
}

static bool scan_jsonl(const table_request *request, table_evidence *evidence, failure *why)
{
    jsonl_pass pass = {.visit = scan_member, .evidence = evidence};
    bool ok = open_pass(&pass, request, request->all_columns ? 0 : request->schema->count, why);
    jsonl_step step = JSONL_FAILED;
    while (ok && (step = jsonl_reader_next(&pass.reader, true, why)) == JSONL_ROW) {
        ok = visit_members(&pass, 0, pass.reader.count, 0, why);
    }
    close_pass(&pass);
    return step == JSONL_END;
}

static bool probe_jsonl(const table_options *options, const table_source *source,
                        table_probe *probe, failure *why)
{
    table_request request = {
        .options = options, .source = source, .range = {.end = HEAD_SIZE}, .all_columns = true};
    if (probe->only_layout) {
        return true;
    }
    if (!scan_jsonl(&request, &probe->evidence, why)) {
        return false;
    }
    /* Samples add to types only. A column that they found would take too early a place. */
    size_t count = probe->evidence.count;
    mr_field *fields = array_new(count, sizeof *fields, why);
    bool ok = fields != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        fields[i].name = probe->evidence.columns[i].name;
    }
    mr_schema known = {fields, count, 0};
    request.schema = &known;
    request.all_columns = false;
    for (size_t i = 1; ok && source->seek != NULL && source->size > HEAD_SIZE && i <= SAMPLES;
         i++) {
        request.range.end = source->size / SAMPLES * i;
        request.range.start = request.range.end - SAMPLE_SIZE;
        ok = scan_jsonl(&request, &probe->evidence, why);
    }
    free(fields);
    return ok;
}

/* Returns NULL, or what is wrong with the value. */
static const char *store_value(const column_target *target, const json_member *member, size_t row)
{
    const mr_field *field = target->field;
    if (target->unproven) {
        return NOT_AS_GUESSED;
    }
    if (field->type == MR_BYTES) {
        text_room room = builder_extend_text(target->builder, target->column, 1, member->text.size);
        if (room.data != NULL) {
            room.ends[0] =
                room.ends[-1] + (int32_t)unescape_bytes(member->text, room.data + room.ends[-1]);
        }
        return NULL;
    }
    if (field->type == MR_TEXT) {
        mr_builder_add(target->builder, target->column, member->text);
        return NULL;
    }
    void *out = builder_extend(target->builder, target->column, 1);
    if (out == NULL) {
        return NULL; /* the builder remembers */
    }
    if (target->declared) {
        return convert_value(target, member->text, row, out);
    }
    parsed_number number = {0};
    value_kind kind = kind_of(member, &number);
    if (field->type == MR_BOOL && kind == VALUE_BOOL) {
        *(bool *)out = member->text.data[0] == 't';
    } else if (field->type == MR_INT64 && kind == VALUE_INTEGER) {
        *(int64_t *)out = number.integer;
    } else if (field->type == MR_DOUBLE && (kind == VALUE_INTEGER || kind == VALUE_DOUBLE)) {
        *(double *)out = number.real;
    } else {
        return "is not of the column's type; see --types";
    }
    return NULL;
}

static bool read_member(jsonl_pass *pass, const json_member *member, mr_bytes path, size_t column,
                        failure *why)
{
    const char *problem = NULL;
    if (column >= pass->columns) {
        bool holds_nothing =
            member->nested > 0 || (column != NAME_ABSENT && member->kind == JSON_NULL);
        if (pass->reader.request->all_columns && !holds_nothing) {
            problem = "is in none of the table's columns";
        }
    } else if (member->kind == JSON_NULL) {
        return true;
    } else if (pass->builder->columns[column].rows > pass->rows) {
        problem = "is the second value of that name in its line";
    } else {
        problem = store_value(&pass->targets[column], member, pass->rows);
    }
    return problem == NULL || refuse_member(pass, member, path, problem, why);
}

static bool read_row(jsonl_pass *pass, failure *why)
{
    if (!visit_members(pass, 0, pass->reader.count, 0, why)) {
        return false;
    }
    for (size_t i = 0; i < pass->columns; i++) {
        if (pass->builder->columns[i].rows == pass->rows) {
            mr_builder_add(pass->builder, i, mr_no_value());
        }
    }
    pass->rows++;
    return true;
}

/* A batch ends before the window moves, so that the lines of its rows can be found. It has no rows
 * only at the end. */
static bool read_batch(jsonl_pass *pass, uint32_t *starts, uint64_t *offset, failure *why)
{
    size_t most = clamp_u64(BATCH_MOST_BYTES / (pass->columns + 1), 1, BATCH_MOST_ROWS);
    for (pass->rows = 0; pass->rows < most;) {
        jsonl_step step = jsonl_reader_next(&pass->reader, pass->rows == 0, why);
        if (step != JSONL_ROW) {
            return step != JSONL_FAILED;
        }
        *offset = pass->rows == 0 ? pass->reader.offset : *offset;
        starts[pass->rows] = (uint32_t)(pass->reader.offset - *offset);
        if (!read_row(pass, why)) {
            return false;
        }
    }
    return true;
}

static bool open_read(jsonl_pass *pass, const table_request *request, failure *why)
{
    size_t count = request->schema->count;
    *pass = (jsonl_pass){.visit = read_member,
                         .builder = mr_builder_new(request->schema),
                         .targets = array_new(count, sizeof(column_target), why)};
    bool ok = pass->targets != NULL && (pass->builder != NULL || fail_memory(why));
    for (size_t i = 0; ok && i < count; i++) {
        pass->targets[i] = column_target_of(request, pass->builder, i, NUMBERS_POINT);
    }
    return ok && open_pass(pass, request, count, why);
}

static bool read_jsonl(const table_request *request, table_sink *sink, failure *why)
{
    jsonl_pass pass;
    uint32_t starts[BATCH_MOST_ROWS];
    table_rows rows = {.starts = starts, .window = &pass.reader.window};
    bool ok = open_read(&pass, request, why);
    while (ok && (ok = read_batch(&pass, starts, &rows.offset, why)) && pass.rows > 0) {
        ok = deliver_rows(pass.builder, pass.rows, rows, sink, why);
    }
    close_pass(&pass);
    return ok;
}

typedef struct known_jsonl {
    batch_source source;
    jsonl_pass pass;
} known_jsonl;

static const mr_batch *next_known(batch_source *source, failure *why)
{
    jsonl_pass *pass = &((known_jsonl *)source)->pass;
    uint32_t starts[BATCH_MOST_ROWS];
    bool found = read_batch(pass, starts, &(uint64_t){0}, why) && pass->rows > 0;
    const mr_batch *batch = found ? mr_builder_take(pass->builder) : NULL;
    if (found && batch == NULL) {
        fail_memory(why);
    }
    return batch;
}

static void free_known(batch_source *source)
{
    close_pass(&((known_jsonl *)source)->pass);
    free(source);
}

batch_source *jsonl_read_known(const table_request *request, failure *why)
{
    known_jsonl *known = array_new(1, sizeof *known, why);
    if (known == NULL) {
        return NULL;
    }
    known->source = (batch_source){next_known, free_known};
    if (!open_read(&known->pass, request, why)) {
        free_known(&known->source);
        return NULL;
    }
    return &known->source;
}

const table_format JSONL_FORMAT = {.name = "jsonl",
                                   .finds_columns_late = true,
                                   .probe = probe_jsonl,
                                   .scan = scan_jsonl,
                                   .read = read_jsonl};
