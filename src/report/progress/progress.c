#include "report/progress/progress.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/notes.h"
#include "base/quantity.h"
#include "report/humanize.h"

#define FIRST_LINE_ON_TERMINAL 1.0
#define TERMINAL_INTERVAL 0.2
/* Lines in a log come at twice the time of the one before, within these bounds. */
#define LEAST_LOG_INTERVAL 5.0
#define MOST_LOG_INTERVAL 60.0
/* Less of a phase than this says little about its pace. */
#define LEAST_SECONDS_TO_ESTIMATE 0.5
/* After a longer wait than this, and than the estimate, the estimate is plainly wrong. */
#define LEAST_STALL 20.0

/* Of a phase: the share that this run did, the share that a checkpoint gave, and the bytes. */
typedef struct phase_progress {
    double worked;
    double resumed;
    uint64_t bytes;
} phase_progress;

static phase_progress measure_phase(const event_log *log)
{
    const stage_progress *done = &log->done;
    if (log->phase == PHASE_SAMPLE) {
        return (phase_progress){.worked = share_of(done->splits_sampled, log->splits)};
    }
    if (log->phase == PHASE_MAP) {
        return (phase_progress){
            log->expected_bytes > 0
                ? share_of((double)done->bytes_mapped, (double)log->expected_bytes)
                : share_of(done->splits_mapped, log->splits),
            share_of(log->splits_resumed, log->splits), done->bytes_mapped};
    }
    return (phase_progress){
        share_of(log->partitions_committed - log->partitions_resumed, log->partitions),
        share_of(log->partitions_resumed, log->partitions), done->bytes_reduced};
}

double progress_share(const event_log *log)
{
    if (log->phase == PHASE_PLAN || log->phase >= PHASE_COMMIT) {
        return -1;
    }
    phase_progress made = measure_phase(log);
    return fmin(made.worked + made.resumed, 1);
}

/* After a loss a stage goes back to map, so a phase may be entered more than once. */
static double seconds_in_phase(const event_log *log)
{
    return event_log_now(log) - log->phase_since + log->phase_seconds[log->phase] -
           log->stage.phase_seconds_before[log->phase];
}

static void describe_pace(const event_log *log, buffer *out)
{
    double share = progress_share(log);
    double seconds = seconds_in_phase(log);
    if (share < 0) {
        buffer_printf(out, ", %s so far", humanize_duration(round(seconds)).text);
        return;
    }
    /* A phase that lasts is not done: its output is still being sealed, or made again. */
    buffer_printf(out, " %d%%", (int)fmin(share * 100 + 1e-9, 99));
    phase_progress made = measure_phase(log);
    if (seconds < LEAST_SECONDS_TO_ESTIMATE || made.worked <= 0) {
        return;
    }
    if (made.bytes > 0) {
        buffer_printf(out, ", %s/s",
                      quantity_show_size((uint64_t)((double)made.bytes / seconds)).text);
    }
    double left = seconds * (1 - share) / made.worked;
    double stalled = event_log_now(log) - fmax(log->done.last_success, log->phase_since);
    if (stalled > fmax(left, LEAST_STALL)) {
        buffer_printf(out, ", no task done for %s", humanize_duration(floor(stalled)).text);
    } else if (share < 1) {
        buffer_printf(out, ", %s left", humanize_duration(ceil(left)).text);
    }
}

void progress_describe(const event_log *log, char text[PROGRESS_TEXT_SIZE])
{
    buffer out = {0};
    phrase stage = humanize_stage(&log->stage);
    buffer_printf(&out, "%s%s%s", stage.text, stage.text[0] != '\0' ? ": " : "",
                  log->phase < PHASE_ENDED ? phase_names[log->phase] : "ended");
    if (log->phase < PHASE_ENDED) {
        describe_pace(log, &out);
    }
    if (log->ranks_lost > 0) {
        buffer_printf(&out, ", %s lost", humanize_count(log->ranks_lost, "rank").text);
    }
    snprintf(text, PROGRESS_TEXT_SIZE, "%s", out.failed ? "" : out.data);
    buffer_free(&out);
}

/* Lines must not pile up behind a stopped terminal or a full pipe. */
static bool can_write_now(void)
{
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&stream, 1, 0) == 1 && stream.revents == POLLOUT;
}

/* Going up a line and ending it leaves the cursor where it was, but makes a launcher pass it on. */
static const char *flush_code(const progress *line)
{
    return line->screen.awaits_lines ? "\033M\n" : "";
}

static void draw(progress *line, char *text, unsigned width)
{
    static const char PREFIX[] = "millrace: ";
    if (width <= sizeof PREFIX) {
        return;
    }
    /* Then a byte is a column, and a stage's name cannot drive the terminal. */
    for (char *next = text; *next != '\0'; next++) {
        if ((unsigned char)*next < ' ' || (unsigned char)*next > '~') {
            *next = '?';
        }
    }
    /* It ends by filling the last column, so that any rank's message wraps to a line of its own. */
    char drawn[PROGRESS_TEXT_SIZE + 64];
    snprintf(drawn, sizeof drawn, "\r%s%.*s\033[K%s\033[%uG ", PREFIX, (int)(width - sizeof PREFIX),
             text, flush_code(line), width);
    say_raw(mr_string(drawn));
    line->is_on_screen = true;
}

static void probe_terminal(work_item *work)
{
    progress *line = (progress *)work;
    if (!line->knows_terminal) {
        line->screen = terminal_find();
        line->knows_terminal = true;
    }
    line->width = terminal_width(&line->screen);
}

/* Returns whether a probe of the terminal has just finished; if not, starts one when due. */
static bool poll_terminal(progress *line, double now)
{
    if (line->prober == NULL) {
        line->prober = executor_with_queues(1U << QUEUE_DISK, &(failure){0});
    }
    if (line->prober == NULL || executor_backlog(line->prober, QUEUE_DISK) > 0) {
        return line->prober != NULL && executor_collect(line->prober, 0);
    }
    if (!line->knows_terminal ||
        (line->screen.fd >= 0 && now >= line->shown_at + TERMINAL_INTERVAL)) {
        line->probe = (work_item){.run = probe_terminal};
        executor_submit(line->prober, QUEUE_DISK, &line->probe);
        return false;
    }
    return line->screen.fd < 0;
}

void progress_show(progress *line, const event_log *log)
{
    double now = event_log_now(log);
    if (now < FIRST_LINE_ON_TERMINAL || !poll_terminal(line, now)) {
        return;
    }
    bool on_terminal = line->screen.fd >= 0;
    double log_interval = fmin(fmax(line->shown_at, LEAST_LOG_INTERVAL), MOST_LOG_INTERVAL);
    if (!on_terminal && now < line->shown_at + log_interval) {
        return;
    }
    line->shown_at = now;
    if (!can_write_now()) {
        return;
    }
    char text[PROGRESS_TEXT_SIZE];
    progress_describe(log, text);
    if (on_terminal) {
        draw(line, text, line->width);
    } else {
        say("[%s] %s", humanize_duration(floor(now)).text, text);
    }
}

void progress_erase(progress *line)
{
    if (line->is_on_screen) {
        say_raw(mr_string("\r\033[K"));
        say_raw(mr_string(flush_code(line)));
        line->is_on_screen = false;
    }
}

void progress_release(progress *line)
{
    executor_free(line->prober);
    if (line->knows_terminal) {
        terminal_release(&line->screen);
    }
}
