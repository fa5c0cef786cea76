#include "report/html/sections.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "report/html/html.h"
#include "report/html/lanes.h"
#include "report/humanize.h"

enum {
    CHART_WIDTH = LANES_LEFT + LANES_WIDTH + 10,
    STRIP_HEIGHT = 20,
    AXIS_HEIGHT = 24,
    LETTER_WIDTH = 7,
    LINE_HEIGHT = 14,
    MOST_LANES = 128,
    MOST_PLAIN_RANKS = 48, /* beyond which a few are also shown close up */
    MOST_CLOSE_UPS = 16,
    SLOWEST_SHOWN = 3,
    MOST_TICKS = 10
};

static double tick_step(double seconds)
{
    static const double CLOCK_STEPS[] = {15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800};
    double least = fmax(seconds / MOST_TICKS, 1e-4);
    for (size_t i = 0; least > 10 && i < COUNT_OF(CLOCK_STEPS); i++) {
        if (CLOCK_STEPS[i] >= least) {
            return CLOCK_STEPS[i];
        }
    }
    double unit = least > 10 ? 3600 : 1;
    double power = unit * pow(10, floor(log10(least / unit)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void draw_axis(buffer *out, const lanes *view)
{
    double step = tick_step(view->summary->seconds);
    int bottom = view->top + view->count * view->pitch;
    for (int tick = 0; tick * step <= view->summary->seconds; tick++) {
        int x = lanes_x(view->summary, tick * step);
        buffer_printf(out, "<path class='grid' d='M%d %dV%d'/>", x, view->top, bottom + 4);
        html_label(out, x, bottom + 17, x > CHART_WIDTH - 40 ? ANCHOR_END : ANCHOR_MIDDLE,
                   humanize_duration(tick * step).text);
    }
}

static void draw_span(buffer *out, const char *style, const char *name, int left, int right, int y)
{
    if (right > left) {
        html_open_box(out, style, left, y, right - left - (right - left > 3), STRIP_HEIGHT - 2);
        html_text(out, name);
        html_close_box(out);
    }
    if (right - left > (int)strlen(name) * LETTER_WIDTH + 4) {
        html_label(out, (left + right) / 2, y + 13, ANCHOR_MIDDLE, name);
    }
}

/* The rounds of a stage make one span. */
static void draw_stages(buffer *out, const run_summary *summary)
{
    html_label(out, LANES_LEFT - 8, 13, ANCHOR_END, "stage");
    buffer_printf(out, "<g class=dark>");
    for (size_t i = 0; i < summary->stage_count; i++) {
        stage_span stage = summary_stage(summary, i);
        while (i + 1 < summary->stage_count &&
               strcmp(summary_stage(summary, i + 1).entry.name, stage.entry.name) == 0) {
            stage.end = summary_stage(summary, ++i).end;
        }
        draw_span(out, "lane", summary_name_stage(summary, &stage.entry).text,
                  lanes_x(summary, stage.entry.start), lanes_x(summary, stage.end), 0);
    }
    buffer_printf(out, "</g>");
}

static void draw_strips(buffer *out, const run_summary *summary)
{
    const event_log *log = summary->log;
    int y = 0;
    if (summary->stage_count > 1) {
        draw_stages(out, summary);
        y = STRIP_HEIGHT;
    }
    html_label(out, LANES_LEFT - 8, y + 13, ANCHOR_END, "phase");
    buffer_printf(out, "<g class=on>");
    phase_change current = {PHASE_PLAN, 0};
    for (size_t i = 0; i <= log->change_count && current.phase != PHASE_ENDED; i++) {
        phase_change next =
            i < log->change_count ? log->changes[i] : (phase_change){PHASE_ENDED, summary->seconds};
        draw_span(out, phase_names[current.phase], phase_names[current.phase],
                  lanes_x(summary, current.at), lanes_x(summary, next.at), y);
        current = next;
    }
    buffer_printf(out, "</g>");
}

static void label_lanes(buffer *out, const lanes *view)
{
    int every = view->pitch >= LINE_HEIGHT ? 1 : view->pitch >= 8 ? 5 : 10;
    int previous = NO_LANE;
    for (uint32_t rank = 0; rank < view->summary->log->rank_count; rank++) {
        int lane = view->lane_of[rank];
        if (lane != NO_LANE && lane != previous && lane % every == 0) {
            char name[24];
            snprintf(name, sizeof name, "rank %" PRIu32, rank);
            html_label(out, LANES_LEFT - 8, view->top + lane * view->pitch + view->pitch / 2 + 3,
                       ANCHOR_END, name);
        }
        previous = lane;
    }
}

static bool draw_chart(buffer *out, lanes *view, const char *label)
{
    int strips = (view->summary->stage_count > 1 ? 2 : 1) * STRIP_HEIGHT;
    view->top = strips + 6;
    view->pitch = (int)clamp_u64(520 / (uint64_t)view->count, 4, view->count > 8 ? 20 : 28);
    buffer_printf(out, "<div class=wide>");
    html_open_svg(out, CHART_WIDTH, view->top + view->count * view->pitch + AXIS_HEIGHT, label);
    draw_strips(out, view->summary);
    draw_axis(out, view);
    label_lanes(out, view);
    bool in_full = lanes_draw(out, view);
    buffer_printf(out, "</svg></div>\n");
    return in_full;
}

static void draw_legend(buffer *out, const run_summary *summary, bool in_full)
{
    const event_log *log = summary->log;
    bool kinds[ATTEMPT_REDUCE + 1] = {0};
    bool endings[END_LOST + 1] = {0};
    for (size_t i = 0; i < log->attempt_count; i++) {
        kinds[log->attempts[i].kind] = endings[log->attempts[i].ending] = true;
    }
    const struct {
        bool shown;
        const char *style;
        const char *meaning;
    } keys[] = {
        {kinds[ATTEMPT_SAMPLE], "sample", "sample"},
        {kinds[ATTEMPT_MAP], "map", "map"},
        {in_full && summary->map_spilled_bytes > 0, "spilled", "map with a spill"},
        {kinds[ATTEMPT_SEAL] || kinds[ATTEMPT_RESTORE], "seal", "sealing or restoring output"},
        {kinds[ATTEMPT_REDUCE], "reduce", "reduce"},
        {true, "lane", "idle, or in the shuffle"},
        {in_full && endings[END_NOT_YET], "map running", "unfinished"},
        {summary->backups > 0, "backup", "backup"},
        {in_full && endings[END_DROPPED], "dropped", "not needed"},
        {endings[END_FAILED], "failed", "failed"},
        {endings[END_LOST], "lost", "lost with its rank"},
    };
    buffer_printf(out, "<p class='note legend'>");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].shown) {
            html_key(out, keys[i].style, keys[i].meaning);
        }
    }
    if (log->ranks_lost > 0) {
        buffer_printf(out, "<span><svg width=12 height=12 aria-hidden=true><path class='key cross'"
                           " d='M1 1l10 10m0 -10l-10 10'/></svg>rank lost</span>");
    }
    buffer_printf(out, "</p>\n");
}

static double incident_score(const run_summary *summary, uint32_t rank)
{
    const rank_summary *work = &summary->ranks[rank];
    return (summary->log->ranks[rank].loss != NULL ? 1e9 : 0) + 1e3 * work->failed + work->dropped;
}

static double slowness_of(const run_summary *summary, uint32_t rank)
{
    const rank_summary *work = &summary->ranks[rank];
    return work->map_bytes > 0 ? work->map_seconds / (double)work->map_bytes : 0;
}

static double busyness_of(const run_summary *summary, uint32_t rank)
{
    return summary->ranks[rank].busy_seconds;
}

/* Gives a lane, to be numbered later, to those of the other ranks that score highest. */
static void pick(const run_summary *summary, int *lane_of,
                 double (*score)(const run_summary *, uint32_t), int count)
{
    for (; count > 0; count--) {
        double highest = 0;
        uint32_t best = 0;
        for (uint32_t rank = 0; rank < summary->log->rank_count; rank++) {
            if (lane_of[rank] == NO_LANE && score(summary, rank) > highest) {
                highest = score(summary, rank);
                best = rank;
            }
        }
        if (highest > 0) {
            lane_of[best] = 0;
        }
    }
}

static void draw_close_ups(buffer *out, const run_summary *summary, int *lane_of)
{
    uint32_t ranks = summary->log->rank_count;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        lane_of[rank] = NO_LANE;
    }
    pick(summary, lane_of, incident_score, MOST_CLOSE_UPS - 2 * SLOWEST_SHOWN);
    pick(summary, lane_of, slowness_of, SLOWEST_SHOWN);
    pick(summary, lane_of, busyness_of, SLOWEST_SHOWN);
    lanes view = {.summary = summary, .lane_of = lane_of};
    for (uint32_t rank = 0; rank < ranks; rank++) {
        lane_of[rank] = lane_of[rank] == NO_LANE ? NO_LANE : view.count++;
    }
    if (view.count > 0) {
        buffer_printf(out, "<h3 style='margin-top:12px'>Close up</h3><p class=note>The ranks that"
                           " had most trouble, mapped slowest or worked longest.</p>\n");
        draw_chart(out, &view, "Timeline of notable ranks");
    }
}

void timeline_draw(buffer *out, const run_summary *summary)
{
    uint32_t ranks = summary->log->rank_count;
    int *lane_of = calloc(ranks, sizeof *lane_of);
    if (lane_of == NULL) {
        out->failed = true;
        return;
    }
    uint64_t in_lane = divide_up(ranks, MOST_LANES);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        lane_of[rank] = (int)(rank / in_lane);
    }
    lanes view = {.summary = summary, .lane_of = lane_of, .count = (int)divide_up(ranks, in_lane)};
    bool in_full = draw_chart(out, &view, "Timeline of every rank");
    if (!in_full) {
        buffer_printf(out, "<p class=note>Each line is %s: the darker, the busier.</p>\n",
                      humanize_count(in_lane, "rank").text);
    }
    if (ranks > MOST_PLAIN_RANKS) {
        draw_close_ups(out, summary, lane_of);
    }
    draw_legend(out, summary, in_full || ranks > MOST_PLAIN_RANKS);
    free(lane_of);
}
