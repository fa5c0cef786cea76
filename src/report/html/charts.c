#include "report/html/sections.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "report/html/html.h"
#include "report/humanize.h"

enum {
    WIDTH = 492,
    BAR_LEFT = 112,
    BAR_SPAN = 260,
    BAR_PITCH = 24,
    PLOT_LEFT = 70,
    PLOT_TOP = 8,
    PLOT_WIDTH = 420,
    PLOT_HEIGHT = 130,
    MOST_COLUMNS = 140,
    MATRIX_TOP = 38,
    MATRIX_SPAN = 384,
    MOST_LABELLED_SIDE = 5,
    MOST_DESCRIBED_SIDE = 16,
    SHADES = 16
};

static void draw_bar(buffer *out, int row, const char *style, const char *name, double share,
                     const char *amount)
{
    int y = row * BAR_PITCH;
    int width = (int)ceil(share * BAR_SPAN);
    html_label(out, BAR_LEFT - 8, y + 14, ANCHOR_END, name);
    html_open_box(out, style, BAR_LEFT, y + 2, width, BAR_PITCH - 7);
    buffer_printf(out, "%s: %s", name, amount);
    html_close_box(out);
    html_label(out, BAR_LEFT + width + 6, y + 14, ANCHOR_START, amount);
}

void chart_phases(buffer *out, const run_summary *summary)
{
    double longest = 0;
    for (size_t phase = 0; phase < PHASE_ENDED; phase++) {
        longest = fmax(longest, summary->phase_seconds[phase]);
    }
    html_open_svg(out, WIDTH, PHASE_ENDED * BAR_PITCH, "Time in each phase");
    for (int phase = 0; phase < PHASE_ENDED; phase++) {
        double seconds = summary->phase_seconds[phase];
        char amount[sizeof(phrase) + 16] = "none";
        if (seconds > 0) {
            snprintf(amount, sizeof amount, "%s (%ld%%)", humanize_duration(seconds).text,
                     lround(100 * share_of(seconds, summary->seconds)));
        }
        draw_bar(out, phase, phase_names[phase], phase_names[phase], share_of(seconds, longest),
                 amount);
    }
    buffer_printf(out, "</svg><p class=note>The shuffle runs within reduce, and took %s.</p>\n",
                  humanize_duration(summary->log->shuffle_seconds).text);
}

void chart_volumes(buffer *out, const run_summary *summary)
{
    const event_log *log = summary->log;
    const struct {
        const char *name;
        const char *style;
        uint64_t bytes;
    } bars[] = {
        {"input, as stored", "plan", log->input_bytes},
        {"spilled by map", "spilled", summary->map_spilled_bytes},
        {"shuffled", "map", log->shuffled_bytes},
        {"spilled by reduce", "spilled", log->spilled_bytes - summary->map_spilled_bytes},
        {"output parts", "reduce", log->output_bytes},
    };
    uint64_t largest = 0;
    for (size_t i = 0; i < COUNT_OF(bars); i++) {
        largest = max_u64(largest, bars[i].bytes);
    }
    html_open_svg(out, WIDTH, (int)COUNT_OF(bars) * BAR_PITCH, "Bytes at each step");
    for (size_t i = 0; i < COUNT_OF(bars); i++) {
        draw_bar(out, (int)i, bars[i].style, bars[i].name,
                 share_of((double)bars[i].bytes, (double)largest),
                 bars[i].bytes > 0 ? quantity_show_size(bars[i].bytes).text : "none");
    }
    buffer_printf(out, "</svg><p class=note>Each rank may use %s of memory.</p>\n",
                  quantity_show_size(log->memory).text);
}

static uint64_t first_rank_in(const event_log *log, uint32_t cell)
{
    return divide_up((uint64_t)cell * log->rank_count, event_log_matrix_side(log));
}

/* Cells differ by a rank in size, which sums would show as stripes. */
static double bytes_a_pair(const event_log *log, uint32_t from, uint32_t to)
{
    return (double)log->matrix[from][to] /
           (double)((first_rank_in(log, from + 1) - first_rank_in(log, from)) *
                    (first_rank_in(log, to + 1) - first_rank_in(log, to)));
}

static void draw_cell(buffer *out, const event_log *log, uint32_t from, uint32_t to, double largest)
{
    int side = (int)event_log_matrix_side(log);
    int pitch = MATRIX_SPAN / side;
    int size = pitch - (side <= MOST_DESCRIBED_SIDE ? 2 : 0);
    int x = PLOT_LEFT + (int)to * pitch;
    int y = MATRIX_TOP + (int)from * pitch;
    size_text amount = quantity_show_size(log->matrix[from][to]);
    int shade = (int)ceil(share_of(bytes_a_pair(log, from, to), largest) * SHADES);
    buffer_printf(out, "<path class='%s' opacity='%d%%' d='M%d %dh%dv%dh-%dz'>",
                  shade > 0 ? "map" : "lane", shade > 0 ? shade * 100 / SHADES : 100, x, y, size,
                  size, size);
    if (side <= MOST_DESCRIBED_SIDE) {
        buffer_printf(out, "<title>rank %" PRIu32 " to rank %" PRIu32 ": %s</title>", from, to,
                      amount.text);
    }
    buffer_printf(out, "</path>");
    if (side <= MOST_LABELLED_SIDE) {
        buffer_printf(out, "<g class=%s>", shade > SHADES * 3 / 4 ? "on" : "dark");
        html_label(out, x + size / 2, y + size / 2 + 4, ANCHOR_MIDDLE, amount.text);
        buffer_printf(out, "</g>");
    }
}

static void label_matrix(buffer *out, const event_log *log)
{
    uint32_t side = event_log_matrix_side(log);
    int pitch = MATRIX_SPAN / (int)side;
    int middle = pitch * (int)side / 2;
    html_label(out, PLOT_LEFT + middle, 12, ANCHOR_MIDDLE, "to rank");
    buffer_printf(out, "<g transform='rotate(-90)'>");
    html_label(out, -MATRIX_TOP - middle, 20, ANCHOR_MIDDLE, "from rank");
    buffer_printf(out, "</g>");
    for (uint32_t cell = 0; cell < side; cell += (uint32_t)divide_up(side, 8)) {
        phrase rank = humanize_number(first_rank_in(log, cell));
        int along = (int)cell * pitch + pitch / 2;
        html_label(out, PLOT_LEFT + along, MATRIX_TOP - 7, ANCHOR_MIDDLE, rank.text);
        html_label(out, PLOT_LEFT - 7, MATRIX_TOP + along + 4, ANCHOR_END, rank.text);
    }
}

void chart_shuffle(buffer *out, const run_summary *summary)
{
    const event_log *log = summary->log;
    uint32_t side = event_log_matrix_side(log);
    if (log->shuffled_bytes == 0 || side == 1) {
        buffer_printf(out, "<p class=note>Nothing has moved between ranks.</p>\n");
        return;
    }
    double largest = 0;
    for (uint32_t cell = 0; cell < side * side; cell++) {
        largest = fmax(largest, bytes_a_pair(log, cell / side, cell % side));
    }
    buffer_printf(
        out, "<p class=note>%s in %s. The darkest is %s from one rank to one rank%s.</p>\n",
        quantity_show_size(log->shuffled_bytes).text, humanize_count(log->waves, "wave").text,
        quantity_show_size((uint64_t)largest).text,
        side < log->rank_count ? ", on average over the neighbours that share a cell" : "");
    html_open_svg(out, WIDTH, MATRIX_TOP + MATRIX_SPAN, "Bytes from each rank to each rank");
    label_matrix(out, log);
    buffer_printf(out, "<g shape-rendering='crispEdges'>");
    for (uint32_t cell = 0; cell < side * side; cell++) {
        draw_cell(out, log, cell / side, cell % side, largest);
    }
    buffer_printf(out, "</g></svg>\n");
}

/* Sizes of numbered things. Where they are many, a column is the largest of several. */
typedef struct columns {
    const uint64_t *sizes;
    uint32_t count;
    double mean;
    const char *noun;
    const char *style;
} columns;

static uint32_t largest_among(const columns *chart, uint64_t first, uint64_t end)
{
    uint64_t largest = first;
    for (uint64_t i = first; i < end; i++) {
        largest = chart->sizes[i] > chart->sizes[largest] ? i : largest;
    }
    return (uint32_t)largest;
}

static int height_of(double size, uint64_t largest)
{
    return (int)ceil(share_of(size, (double)largest) * PLOT_HEIGHT);
}

static void draw_columns(buffer *out, const columns *chart)
{
    const int bottom = PLOT_TOP + PLOT_HEIGHT;
    uint64_t largest = chart->sizes[largest_among(chart, 0, chart->count)];
    int shown = (int)clamp_u64(chart->count, 1, MOST_COLUMNS);
    html_open_svg(out, WIDTH, bottom + 20, "Bytes, one by one");
    buffer_printf(out, "<path class='grid' d='M%d %dh%dM%d %dh%d'/>", PLOT_LEFT, PLOT_TOP,
                  PLOT_WIDTH, PLOT_LEFT, bottom, PLOT_WIDTH);
    for (int column = 0; column < shown; column++) {
        uint32_t item = largest_among(chart, (uint64_t)column * chart->count / (uint64_t)shown,
                                      (uint64_t)(column + 1) * chart->count / (uint64_t)shown);
        int left = column * PLOT_WIDTH / shown;
        int width = (column + 1) * PLOT_WIDTH / shown - left;
        int height = height_of((double)chart->sizes[item], largest);
        html_open_box(out, chart->style, PLOT_LEFT + left, bottom - height, width - 1 - width / 10,
                      height);
        buffer_printf(out, "%s %" PRIu32 ": %s", chart->noun, item,
                      quantity_show_size(chart->sizes[item]).text);
        html_close_box(out);
    }
    buffer_printf(out, "<path class='mean' d='M%d %dh%d'/>", PLOT_LEFT,
                  bottom - height_of(chart->mean, largest), PLOT_WIDTH);
    html_label(out, PLOT_LEFT - 6, PLOT_TOP + 4, ANCHOR_END, quantity_show_size(largest).text);
    html_label(out, PLOT_LEFT - 6, bottom + 4, ANCHOR_END, "0");
    int half = PLOT_WIDTH / shown / 2;
    label_anchor first = shown > 10 ? ANCHOR_START : ANCHOR_MIDDLE;
    char name[24];
    snprintf(name, sizeof name, "%s 0", chart->noun);
    html_label(out, PLOT_LEFT + half, bottom + 16, first, name);
    if (shown > 1) {
        html_label(out, PLOT_LEFT + PLOT_WIDTH - half, bottom + 16,
                   shown > 10 ? ANCHOR_END : ANCHOR_MIDDLE, humanize_number(chart->count - 1).text);
    }
    buffer_printf(out, "</svg>\n");
    if (chart->count > MOST_COLUMNS) {
        buffer_printf(out, "<p class=note>Each column is the largest among its neighbours.</p>\n");
    }
}

void chart_skew(buffer *out, const run_summary *summary)
{
    const skew_summary *skew = &summary->skew;
    if (skew->mean == 0) {
        buffer_printf(out, "<p class=note>No partition has received anything.</p>\n");
        return;
    }
    long tenths = lround(10 * (double)skew->sizes[skew->largest] / skew->mean);
    buffer_printf(out,
                  "<p class=note>The largest of %s is %ld.%ld times the average of %s (dashed)",
                  humanize_number(skew->received).text, tenths / 10, tenths % 10,
                  quantity_show_size((uint64_t)skew->mean).text);
    if (summary->stage_count > 1) {
        html_wrap(out, ", in the stage that shuffled most: ",
                  summary_name_stage(summary, &skew->stage).text, "");
    }
    buffer_printf(out, ".</p>\n");
    draw_columns(out, &(columns){skew->sizes, skew->count, skew->mean, "partition", "reduce"});
}

void chart_spills(buffer *out, const run_summary *summary)
{
    const event_log *log = summary->log;
    if (summary->map_spilled_bytes == 0) {
        buffer_printf(out, "<p class=note>Map output stayed in memory.</p>\n");
        return;
    }
    uint64_t *sizes = calloc(log->rank_count, sizeof *sizes);
    if (sizes == NULL) {
        out->failed = true;
        return;
    }
    for (uint32_t rank = 0; rank < log->rank_count; rank++) {
        sizes[rank] = log->ranks[rank].spilled_bytes;
    }
    double mean = (double)summary->map_spilled_bytes / summary->workers;
    buffer_printf(out,
                  "<p class=note>Map output sent to scratch: %s a rank on average (dashed).</p>\n",
                  quantity_show_size((uint64_t)mean).text);
    draw_columns(out, &(columns){sizes, log->rank_count, mean, "rank", "spilled"});
    free(sizes);
}
