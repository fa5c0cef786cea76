/* Matching the points with the rows that exist: those of the earlier result, and the journal's. A
 * point that is listed several times needs as many rows. */
#include "sweep/sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <xxhash.h>

typedef enum row_source {
    FROM_RESULT,
    FROM_JOURNAL,
    FROM_OTHER_VERSION,
    FROM_FAILURE
} row_source;

typedef struct planner {
    mr_task *task;
    sweep_state *sweep;
    member_list parameters;
    char version[VERSION_SIZE];
    row_index *index;
    mr_json *parser;
    FILE *chosen;
    uint64_t result_rows;
    uint64_t other_rows;
    uint64_t added;
    job_buffer work;
    job_buffer members;
} planner;

static XXH128_hash_t hash_text(mr_bytes text, uint64_t seed)
{
    return XXH3_128bits_withSeed(text.data, text.size, seed);
}

/* A result keeps only a number's value. The journal keeps its spelling, apart from an added ".0".
 */
static mr_bytes text_for_key(const mr_member *value, bool by_value, char room[NUMBER_TEXT_SIZE])
{
    mr_bytes text =
        mr_string(by_value ? member_canonical_text(value, room) : member_json_text(value, room));
    bool ends_in_zero = text.size > 2 && strcmp(text.data + text.size - 2, ".0") == 0;
    return mr_bytes_of(text.data,
                       text.size - (!by_value && value->type == MR_DOUBLE && ends_in_zero ? 2 : 0));
}

/* False unless the point has just our parameters. The sum does not depend on their order. */
static bool find_key(const planner *self, member_list point, row_source source, row_key *key)
{
    *key = (row_key){source, 0};
    for (size_t i = 0; i < point.count; i++) {
        mr_bytes name = mr_string(point.items[i].name);
        const mr_member *known = member_find(self->parameters, name);
        if (known == NULL) {
            return false;
        }
        char room[NUMBER_TEXT_SIZE];
        bool by_value =
            source == FROM_RESULT && !self->sweep->is_text[known - self->parameters.items];
        XXH128_hash_t hash =
            hash_text(text_for_key(&point.items[i], by_value, room), hash_text(name, 0).low64);
        *key = (row_key){key->low + hash.low64, key->high + hash.high64};
    }
    return point.count == self->parameters.count;
}

/* The point is all that comes before the status. False if there is no status. */
static bool split_row(member_list row, member_list *point, bool *failed)
{
    const mr_member *status = member_find(row, mr_string(STATUS_COLUMN));
    if (status != NULL) {
        *point = (member_list){row.items, (size_t)(status - row.items)};
        *failed = strcmp(status->text, "0") != 0;
    }
    return status != NULL;
}

static void refuse_other_parameters(const planner *self, member_list point)
{
    for (int side = 0; side < 2; side++) {
        member_list from = side == 0 ? self->parameters : point;
        for (size_t i = 0; i < from.count; i++) {
            const char *name = from.items[i].name;
            if (member_find(side == 0 ? point : self->parameters, mr_string(name)) == NULL) {
                mr_refuse(
                    self->task,
                    "--extend needs the same parameters, but only %s has %s; choose another -o",
                    side == 0 ? "this sweep" : "the earlier result", name);
            }
        }
    }
}

static void index_result_row(void *context, const mr_member *members, size_t count)
{
    planner *self = context;
    member_list row = {members, count};
    member_list point;
    bool failed = false;
    row_key key;
    if (!split_row(row, &point, &failed) || member_find(row, mr_string(SECONDS_COLUMN)) == NULL) {
        mr_refuse(self->task, "--extend: the output is not the result of a sweep");
        return;
    }
    if (!find_key(self, point, FROM_RESULT, &key)) {
        refuse_other_parameters(self, point);
        return;
    }
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    for (size_t i = 0; out != NULL && i < count; i++) {
        const char *name = members[i].name;
        /* These two columns go with the last row that needs them. */
        if (members[i].type != MR_NONE || i < point.count ||
            (strcmp(name, ERRORS_COLUMN) != 0 && strcmp(name, OUTPUT_COLUMN) != 0)) {
            member_write(out, i == 0, name, &members[i]);
        }
    }
    if (out == NULL || (fputs("}\n", out) < 0) + fclose(out) != 0) {
        mr_fail(self->task, "out of memory");
    } else {
        row_index_add(self->index, key, mr_bytes_of(line, size), failed);
        self->result_rows++;
    }
    free(line);
}

static void index_journal_row(void *context, mr_bytes line, bool is_current)
{
    planner *self = context;
    member_list row;
    member_list point;
    bool failed = false;
    if (!mr_json_parse(self->parser, line, &row.items, &row.count) ||
        !split_row(row, &point, &failed)) {
        return; /* it is damaged, and its point runs again */
    }
    self->other_rows += !is_current && !failed;
    bool counts =
        failed ? is_current && self->sweep->keeps_going : is_current || self->sweep->extends;
    row_source source = failed ? FROM_FAILURE : is_current ? FROM_JOURNAL : FROM_OTHER_VERSION;
    row_key key;
    if (counts && find_key(self, point, source, &key)) {
        row_index_add(self->index, key, line, failed);
    }
}

static void report_other_version(const planner *self)
{
    const sweep_state *sweep = self->sweep;
    char text[PATH_MAX + 200];
    snprintf(text, sizeof text,
             "the command, its files, its variables or the names of the parameters have changed "
             "since %" PRIu64 " point%s finished",
             self->other_rows, self->other_rows == 1 ? "" : "s");
    if (sweep->extends) {
        mr_warn(self->task, "version", "%s; --extend keeps the rows all the same", text);
    } else if (sweep->named_checkpoint == NULL) {
        mr_warn(self->task, "version", "%s, so all run again; to keep those, add --extend", text);
    } else {
        mr_refuse(self->task,
                  "cannot resume from %s: %s; to keep those, add --extend, or to start afresh, "
                  "remove %s",
                  sweep->named_checkpoint, text, mr_farm_folder(self->task));
    }
}

static void add_task(planner *self, member_list point, size_t size)
{
    char label[300] = "";
    for (size_t i = 0, used = 0; i < point.count; i++, used = strlen(label)) {
        snprintf(label + used, sizeof label - used, "%s%s=%s", i > 0 ? " " : "",
                 point.items[i].name, point.items[i].text);
    }
    for (char *at = label; *at != '\0'; at++) {
        *at = (char)((unsigned char)*at < ' ' ? '?' : *at);
    }
    memcpy(self->work.data, self->version, VERSION_SIZE);
    mr_farm_add(self->task, label, mr_bytes_of(self->work.data, VERSION_SIZE + size));
    self->added++;
}

static bool match_point(planner *self, size_t size)
{
    member_list point =
        point_decode(self->task, mr_bytes_of(self->work.data + VERSION_SIZE, size), &self->members);
    for (row_source source = FROM_RESULT; source <= FROM_FAILURE; source++) {
        row_key key;
        indexed_row row = find_key(self, point, source, &key) ? row_index_take(self->index, key)
                                                              : (indexed_row){0};
        if (row.place != 0 && (!row.failed || source == FROM_FAILURE)) {
            mr_farm_count_finished(self->task, row.failed);
            return fwrite(&row, sizeof row, 1, self->chosen) == 1;
        }
    }
    add_task(self, point, size);
    return true;
}

static void match_points(planner *self)
{
    FILE *points = self->sweep->points;
    bool ok = fseek(points, 0, SEEK_SET) == 0;
    for (size_t size;
         ok && !mr_should_stop(self->task) && fread(&size, sizeof size, 1, points) == 1;) {
        ok = job_buffer_reserve(self->task, &self->work, VERSION_SIZE + size) != NULL &&
             fread(self->work.data + VERSION_SIZE, size, 1, points) == 1 && match_point(self, size);
    }
    if (!ok || ferror(points) || fflush(self->chosen) != 0) {
        mr_fail(self->task, "cannot use a scratch file: %s", strerror(errno));
    }
}

static void find_version(planner *self)
{
    uint64_t hash = mr_farm_code_hash(self->task);
    for (size_t i = 0; i < self->parameters.count; i++) {
        hash += hash_text(mr_string(self->parameters.items[i].name), 0).low64;
    }
    for (size_t i = 0; i < self->sweep->word_count; i++) {
        hash = hash_text(mr_string(self->sweep->words[i]), hash).low64;
    }
    snprintf(self->version, sizeof self->version, "%016" PRIx64, hash);
}

void sweep_plan(mr_task *task)
{
    sweep_state *sweep = mr_state(task);
    bool is_first = sweep->points == NULL;
    if (is_first && !sweep_list_points(task, sweep)) {
        return;
    }
    job_buffer names = {0};
    planner self = {
        task,
        sweep,
        point_decode(task, mr_bytes_of(sweep->first_point.data, sweep->first_point_size), &names),
        .index = row_index_new(task),
        .parser = mr_json_new(task),
        .chosen = mr_farm_scratch_file(task)};
    if (!mr_should_stop(task)) {
        find_version(&self);
        if (sweep->extends) {
            mr_farm_scan_output(task, index_result_row, &self);
        }
        journal_read(task, self.version, is_first, index_journal_row, &self);
        if (self.other_rows > 0) {
            report_other_version(&self);
        }
        match_points(&self);
    }
    if (!mr_should_stop(task) && self.added == 0) {
        sweep_write_table(task, self.parameters, self.index, self.result_rows, self.chosen);
    }
    if (self.chosen != NULL) {
        fclose(self.chosen);
    }
    mr_json_free(self.parser);
    row_index_free(self.index);
    free(self.work.data);
    free(self.members.data);
    free(names.data);
}
