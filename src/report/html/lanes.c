#include "report/html/lanes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/quantity.h"
#include "report/html/html.h"
#include "report/humanize.h"

enum {
    MOST_BOXES = 4000,
    MOST_MARKS = 1000,
    LEAST_MARK = 4,
    CELL_WIDTH = 2,
    COLUMNS = LANES_WIDTH / CELL_WIDTH,
    SHADES = 5,
    KINDS = ATTEMPT_REDUCE + 1
};

static const char *const KIND_NAMES[KINDS] = {"sample", "map", "seal", "restore", "reduce"};

int lanes_x(const run_summary *summary, double seconds)
{
    return LANES_LEFT + (int)lround(share_of(seconds, summary->seconds) * LANES_WIDTH);
}

void lanes_name_attempt(buffer *out, const attempt_entry *entry)
{
    if (entry->kind == ATTEMPT_SEAL || entry->kind == ATTEMPT_RESTORE) {
        buffer_printf(out, "%s map output", entry->kind == ATTEMPT_SEAL ? "sealing" : "restoring");
    } else {
        buffer_printf(out, "%s%s task %" PRIu32, entry->backup ? "backup of " : "",
                      KIND_NAMES[entry->kind], entry->task);
    }
}

/* The style of an attempt that must be seen at any scale, or NULL. */
static const char *mark_of(const attempt_entry *entry)
{
    if (entry->ending == END_FAILED || entry->ending == END_LOST) {
        return entry->ending == END_FAILED ? "failed" : "lost";
    }
    return entry->backup ? "backup" : NULL;
}

static const char *style_of(const attempt_entry *entry)
{
    static const char *const RUNNING[KINDS] = {"sample running", "map running", "seal running",
                                               "restore running", "reduce running"};
    if (entry->ending == END_SUCCEEDED) {
        return entry->spilled ? "spilled" : KIND_NAMES[entry->kind];
    }
    return entry->ending == END_NOT_YET ? RUNNING[entry->kind] : "dropped";
}

static int lane_height(const lanes *view)
{
    return view->pitch - (view->pitch >= 16 ? 4 : view->pitch >= 8 ? 2 : 0);
}

static void draw_attempt(buffer *out, const lanes *view, const attempt_entry *entry)
{
    static const char *const ENDINGS[] = {"unfinished", "done", "failed", "not needed",
                                          "lost with its rank"};
    const char *mark = mark_of(entry);
    double end = summary_end_of(view->summary, entry);
    int left = lanes_x(view->summary, entry->start);
    int width = lanes_x(view->summary, end) - left;
    width -= width > 3; /* so that neighbours can be told apart */
    int least = mark != NULL ? LEAST_MARK : 1;
    html_open_box(out, mark != NULL ? mark : style_of(entry), left,
                  view->top + view->lane_of[entry->rank] * view->pitch,
                  width > least ? width : least, lane_height(view));
    lanes_name_attempt(out, entry);
    buffer_printf(out, " on rank %" PRIu32 ": %s, %s", entry->rank, ENDINGS[entry->ending],
                  humanize_duration(end - entry->start).text);
    if (entry->bytes > 0) {
        buffer_printf(out, ", %s", quantity_show_size(entry->bytes).text);
    }
    html_close_box(out);
}

static void draw_attempts(buffer *out, const lanes *view, bool marked, size_t most)
{
    const event_log *log = view->summary->log;
    for (size_t i = 0; i < log->attempt_count && most > 0; i++) {
        const attempt_entry *entry = &log->attempts[i];
        if (view->lane_of[entry->rank] != NO_LANE && (mark_of(entry) != NULL) == marked) {
            draw_attempt(out, view, entry);
            most--;
        }
    }
}

/* How much of a cell's time one lane spent on each kind of attempt. */
typedef struct cell {
    float busy[KINDS];
} cell;

static void add_busy_time(cell *row, const run_summary *summary, const attempt_entry *entry)
{
    double from = share_of(entry->start, summary->seconds) * COLUMNS;
    double to = share_of(summary_end_of(summary, entry), summary->seconds) * COLUMNS;
    for (int column = (int)from; column < to; column++) {
        double start = column > from ? column : from;
        double end = column + 1 < to ? column + 1 : to;
        row[column].busy[entry->kind] += (float)(end - start);
    }
}

/* The cell's main kind times SHADES, plus its shade; or -1 for an idle cell. */
static int paint_of(const cell *spot, unsigned ranks)
{
    int kind = 0;
    double busy = 0;
    for (int each = 0; each < KINDS; each++) {
        busy += spot->busy[each];
        kind = spot->busy[each] > spot->busy[kind] ? each : kind;
    }
    return busy > 0 ? kind * SHADES + (int)fmin(busy / ranks * SHADES, SHADES - 1) : -1;
}

static void trace_lane(buffer *paths, const lanes *view, int lane, const cell *row, unsigned ranks)
{
    for (int start = 0, end = 0; start < COLUMNS; start = end) {
        int paint = paint_of(&row[start], ranks);
        while (end < COLUMNS && paint_of(&row[end], ranks) == paint) {
            end++;
        }
        if (paint >= 0) {
            int width = (end - start) * CELL_WIDTH;
            buffer_printf(&paths[paint], "M%d %dh%dv%dh-%dz", LANES_LEFT + start * CELL_WIDTH,
                          view->top + lane * view->pitch, width, lane_height(view), width);
        }
    }
}

static void shade_lanes(buffer *out, const lanes *view, const unsigned *members)
{
    const event_log *log = view->summary->log;
    cell *cells = calloc((size_t)view->count * COLUMNS, sizeof *cells);
    if (cells == NULL) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < log->attempt_count; i++) {
        int lane = view->lane_of[log->attempts[i].rank];
        if (lane != NO_LANE) {
            add_busy_time(cells + (size_t)lane * COLUMNS, view->summary, &log->attempts[i]);
        }
    }
    buffer paths[KINDS * SHADES] = {{0}};
    for (int lane = 0; lane < view->count; lane++) {
        trace_lane(paths, view, lane, cells + (size_t)lane * COLUMNS, members[lane]);
    }
    for (int paint = 0; paint < KINDS * SHADES; paint++) {
        out->failed |= paths[paint].failed;
        if (paths[paint].size > 0) {
            buffer_printf(
                out, "<path class='%s' opacity='%d%%' shape-rendering='crispEdges' d='%s'/>\n",
                KIND_NAMES[paint / SHADES], (paint % SHADES + 1) * 100 / SHADES, paths[paint].data);
        }
        buffer_free(&paths[paint]);
    }
    free(cells);
}

static void mark_losses(buffer *out, const lanes *view, const unsigned *members)
{
    const event_log *log = view->summary->log;
    size_t most = MOST_MARKS;
    for (uint32_t rank = 0; rank < log->rank_count && most > 0; rank++) {
        int lane = view->lane_of[rank];
        if (log->ranks[rank].loss == NULL || lane == NO_LANE) {
            continue;
        }
        int x = lanes_x(view->summary, log->ranks[rank].lost_at);
        int y = view->top + lane * view->pitch;
        if (members[lane] == 1) {
            html_open_box(out, "gone", x, y, LANES_LEFT + LANES_WIDTH - x, lane_height(view));
            buffer_printf(out, "rank %" PRIu32 " was lost", rank);
            html_close_box(out);
        }
        int middle = y + lane_height(view) / 2;
        buffer_printf(out,
                      "<circle class='halo' cx='%d' cy='%d' r='8'/>"
                      "<path class='cross' d='M%d %dl8 8m0 -8l-8 8'/>\n",
                      x, middle, x - 4, middle - 4);
        most--;
    }
}

bool lanes_draw(buffer *out, const lanes *view)
{
    const event_log *log = view->summary->log;
    unsigned *members = calloc((size_t)view->count, sizeof *members);
    if (members == NULL) {
        out->failed = true;
        return false;
    }
    bool shared = false;
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        shared |= view->lane_of[rank] != NO_LANE && ++members[view->lane_of[rank]] > 1;
    }
    size_t boxes = 0;
    for (size_t i = 0; !shared && i < log->attempt_count && boxes <= MOST_BOXES; i++) {
        boxes += view->lane_of[log->attempts[i].rank] != NO_LANE;
    }
    buffer_printf(out, "<path class='lane' shape-rendering='crispEdges' d='");
    for (int lane = 0; lane < view->count; lane++) {
        buffer_printf(out, "M%d %dh%dv%dh-%dz", LANES_LEFT, view->top + lane * view->pitch,
                      LANES_WIDTH, lane_height(view), LANES_WIDTH);
    }
    buffer_printf(out, "'/>\n");
    bool in_full = !shared && boxes <= MOST_BOXES;
    if (in_full) {
        draw_attempts(out, view, false, MOST_BOXES);
    } else {
        shade_lanes(out, view, members);
    }
    buffer_printf(out, "<g class='%s'>", shared ? "banded" : "");
    draw_attempts(out, view, true, MOST_MARKS);
    buffer_printf(out, "</g>");
    mark_losses(out, view, members);
    free(members);
    return in_full;
}
