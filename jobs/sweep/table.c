/* Putting the finished rows in order, as JSON Lines. The job reads that as any table, which gives
 * each column its type. */
#include "sweep/sweep.h"

#include <errno.h>
#include <jansson.h>

typedef struct table_writer {
    mr_task *task;
    member_list parameters;
    row_index *index;
    uint64_t kept;
    FILE *chosen;
    mr_json *parser;
    json_t *columns; /* in order; false for one that only repeats a parameter */
    FILE *out;
    bool has_begun;
} table_writer;

typedef void row_visitor(table_writer *self, member_list row);

static void visit_row(table_writer *self, indexed_row row, row_visitor *visit)
{
    member_list members;
    if (mr_json_parse(self->parser, row_index_line(self->index, row), &members.items,
                      &members.count)) {
        visit(self, members);
    } else {
        mr_fail(self->task, "a scratch file is damaged");
    }
}

static void visit_rows(table_writer *self, row_visitor *visit)
{
    indexed_row row = {0};
    for (uint64_t i = 0; i < self->kept && !mr_should_stop(self->task); i++) {
        row = row_index_next(self->index, row);
        if (!row.is_taken) {
            visit_row(self, row, visit);
        }
    }
    bool ok = fseek(self->chosen, 0, SEEK_SET) == 0;
    while (ok && !mr_should_stop(self->task) && fread(&row, sizeof row, 1, self->chosen) == 1) {
        visit_row(self, row, visit);
    }
    if (!ok || ferror(self->chosen)) {
        mr_fail(self->task, "cannot read a scratch file: %s", strerror(errno));
    }
}

/* Many programs print their parameters among their results. */
static bool repeats_parameter(const table_writer *self, member_list row, const mr_member *member)
{
    size_t size = strlen(member->name);
    size_t stem = size - strlen(PRINTED_SUFFIX);
    if (stem > size || strcmp(member->name + stem, PRINTED_SUFFIX) != 0) {
        return false;
    }
    const mr_member *parameter = member_find((member_list){row.items, self->parameters.count},
                                             mr_bytes_of(member->name, stem));
    char room[2][NUMBER_TEXT_SIZE];
    return parameter != NULL && strcmp(member_canonical_text(parameter, room[0]),
                                       member_canonical_text(member, room[1])) == 0;
}

static void set_column(table_writer *self, const char *name, bool is_wanted)
{
    if (json_object_set_new_nocheck(self->columns, name, json_boolean(is_wanted)) != 0) {
        mr_fail(self->task, "out of memory");
    }
}

static void find_columns(table_writer *self, member_list row)
{
    for (const mr_member *member = row.items; member < row.items + row.count; member++) {
        if (!json_is_true(json_object_get(self->columns, member->name))) {
            set_column(self, member->name, !repeats_parameter(self, row, member));
        }
    }
    if (json_object_size(self->columns) > mr_size_limit(self->task) / 128) {
        mr_refuse(self->task, "the results have too many different names for this --memory");
    }
}

static void move_to_end(table_writer *self, const char *name)
{
    if (member_find(self->parameters, mr_string(name)) == NULL &&
        json_object_del(self->columns, name) == 0) {
        set_column(self, name, true);
    }
}

/* The first row has every column, which settles their order. */
static void write_row(table_writer *self, member_list row)
{
    bool is_first = true;
    for (void *at = json_object_iter(self->columns); !self->has_begun && at != NULL;
         at = json_object_iter_next(self->columns, at)) {
        const char *name = json_object_iter_key(at);
        const mr_member *value = member_find(row, mr_string(name));
        if (json_is_true(json_object_iter_value(at))) {
            member_write(self->out, is_first, name,
                         value != NULL ? value : &(mr_member){.type = MR_NONE});
            is_first = false;
        }
    }
    for (size_t i = 0; self->has_begun && i < row.count; i++) {
        if (json_is_true(json_object_get(self->columns, row.items[i].name))) {
            member_write(self->out, i == 0, row.items[i].name, &row.items[i]);
        }
    }
    self->has_begun = true;
    fputs("}\n", self->out);
}

void sweep_write_table(mr_task *task, member_list parameters, row_index *index, uint64_t kept,
                       FILE *chosen)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" MR_FARM_TABLE, mr_farm_folder(task));
    table_writer self = {task,
                         parameters,
                         index,
                         kept,
                         chosen,
                         .parser = mr_json_new(task),
                         .columns = json_object()};
    self.out = fopen(path, "we");
    if (self.out != NULL) {
        for (size_t i = 0; i < parameters.count; i++) {
            set_column(&self, parameters.items[i].name, true);
        }
        visit_rows(&self, find_columns);
        move_to_end(&self, OUTPUT_COLUMN);
        move_to_end(&self, ERRORS_COLUMN);
        visit_rows(&self, write_row);
    }
    if (self.out == NULL || (ferror(self.out) | fclose(self.out)) != 0) {
        mr_fail(task, "cannot write %s: %s", path, strerror(errno));
    }
    json_decref(self.columns);
    mr_json_free(self.parser);
}
