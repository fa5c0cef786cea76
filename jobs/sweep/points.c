/* Listing the points. */
#include "sweep/sweep.h"

#include <errno.h>

#include "sweep/placeholders.h"

typedef struct point_lister {
    mr_task *task;
    sweep_state *sweep;
    uint64_t grid_size;
    uint64_t count;
    mr_member *point;
    job_buffer encoded;
} point_lister;

static void check_names(mr_task *task, const sweep_state *sweep, member_list point)
{
    size_t columns = point.count - sweep->axis_count;
    size_t numbers = 0;
    for (size_t i = 0; i < point.count; i++) {
        const char *name = point.items[i].name;
        numbers += i < columns && type_of_text(name) != MR_TEXT;
        if (is_fixed_column(name)) {
            mr_refuse(task, "a parameter cannot be named %s: the result has such a column", name);
        } else if (member_find((member_list){point.items, i}, mr_string(name)) != NULL) {
            mr_refuse(task, "the parameter %s is given twice", name);
        }
    }
    if (numbers > 0 && numbers == columns && sweep->has_header) {
        mr_refuse(task, "--params begins with numbers, not names: add --no-header, and write {1}");
    }
}

static void check_command(mr_task *task, const sweep_state *sweep, member_list point)
{
    bool uses_point = false;
    bool has_number = false;
    for (size_t i = 0; i < sweep->word_count; i++) {
        char *filled = placeholders_fill(task, sweep->words[i], point);
        uses_point |= filled == NULL || strcmp(filled, sweep->words[i]) != 0;
        has_number |= strstr(sweep->words[i], "{1}") != NULL;
        free(filled);
    }
    if (!uses_point && has_number) {
        mr_refuse(task, "the command has {1}, but the first parameter is named %s%s",
                  point.items[0].name,
                  sweep->has_table ? "; if that is a value, add --no-header" : "");
    } else if (!uses_point) {
        mr_warn(task, "unused",
                "the command has no placeholder such as {%s}, so it is the same for every point",
                point.items[0].name);
    }
}

static void add_point(point_lister *self, member_list point)
{
    sweep_state *sweep = self->sweep;
    if (self->count++ == 0) {
        check_names(self->task, sweep, point);
        check_command(self->task, sweep, point);
        point_encode(self->task, point, &sweep->first_point, &sweep->first_point_size);
    }
    for (size_t i = 0; i < point.count; i++) {
        sweep->is_text[i] |= point.items[i].type == MR_TEXT;
    }
    size_t size = 0;
    if (point_encode(self->task, point, &self->encoded, &size) &&
        (fwrite(&size, sizeof size, 1, sweep->points) != 1 ||
         fwrite(self->encoded.data, size, 1, sweep->points) != 1)) {
        mr_fail(self->task, "cannot write a scratch file: %s", strerror(errno));
    }
}

static void add_row(void *context, const mr_member *row, size_t count)
{
    point_lister *self = context;
    sweep_state *sweep = self->sweep;
    member_list point = {.count = count + sweep->axis_count};
    if (point.count == 0) {
        return;
    }
    if (self->point == NULL) {
        self->point = calloc(point.count, sizeof *self->point);
        sweep->is_text = calloc(point.count, sizeof *sweep->is_text);
    }
    if (self->point == NULL || sweep->is_text == NULL) {
        mr_fail(self->task, "out of memory");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        self->point[i] = row[i];
        if (strlen(row[i].text) != row[i].size || !is_utf8(mr_string(row[i].text))) {
            mr_refuse(self->task, "--params: the column %s has a value that is not text",
                      row[i].name);
        }
    }
    if (self->count + self->grid_size > MOST_POINTS) {
        mr_refuse(self->task, "the sweep has more than 100,000,000 points");
    }
    point.items = self->point;
    for (uint64_t cell = 0; cell < self->grid_size && !mr_should_stop(self->task); cell++) {
        uint64_t rest = cell;
        for (size_t i = sweep->axis_count; i-- > 0; rest /= sweep->axes[i].count) {
            self->point[count + i] = grid_axis_value(&sweep->axes[i], rest % sweep->axes[i].count);
        }
        add_point(self, point);
    }
}

bool sweep_list_points(mr_task *task, sweep_state *sweep)
{
    point_lister lister = {task, sweep, .grid_size = 1};
    for (size_t i = 0; i < sweep->axis_count; i++) {
        if (__builtin_mul_overflow(lister.grid_size, sweep->axes[i].count, &lister.grid_size) ||
            lister.grid_size > MOST_POINTS) {
            lister.grid_size = MOST_POINTS + 1;
        }
    }
    sweep->points = mr_farm_scratch_file(task);
    if (sweep->points != NULL && sweep->has_table) {
        mr_farm_scan_inputs(task, add_row, &lister);
    } else if (sweep->points != NULL) {
        add_row(&lister, NULL, 0);
    }
    if (lister.count == 0) {
        mr_refuse(task, "--params gives no point: it needs a header, and then a row for each");
    }
    free(lister.point);
    free(lister.encoded.data);
    return !mr_should_stop(task);
}
