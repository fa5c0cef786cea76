#include "report/progress/progress.h"

#include <math.h>
#include <stdio.h>

#include "base/quantity.h"
#include "report/humanize.h"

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
    const farm_progress *farm = &log->farm;
    if (farm->is_running) {
        double resumed = share_of((double)farm->resumed, (double)farm->total);
        return (phase_progress){share_of((double)(farm->done + farm->failed), (double)farm->total) -
                                    resumed,
                                resumed, 0};
    }
    if (log->phase == PHASE_SAMPLE) {
        return (phase_progress){.worked = share_of(done->splits_sampled, log->splits)};
    }
    if (log->phase == PHASE_MAP) {
        return (phase_progress){
            log->expected_bytes > 0
                ? share_of((double)done->bytes_mapped, (double)log->expected_bytes)
                : share_of(done->splits_mapped, log->splits),
            share_of(log->splits_resumed, log->splits), log->maps_items ? 0 : done->bytes_mapped};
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
    const farm_progress *farm = &log->farm;
    if (farm->is_running && log->phase == PHASE_MAP) {
        buffer_printf(&out, "%s of %s done, %u running, %s failed,",
                      humanize_number(farm->done).text,
                      humanize_count(farm->total, farm->noun).text, farm->running,
                      humanize_number(farm->failed).text);
    } else {
        buffer_printf(&out, "%s%s%s", stage.text, stage.text[0] != '\0' ? ": " : "",
                      log->phase < PHASE_ENDED ? phase_names[log->phase] : "ended");
    }
    if (log->phase < PHASE_ENDED) {
        describe_pace(log, &out);
    }
    if (log->ranks_lost > 0) {
        buffer_printf(&out, ", %s lost", humanize_count(log->ranks_lost, "rank").text);
    }
    snprintf(text, PROGRESS_TEXT_SIZE, "%s", out.failed ? "" : out.data);
    buffer_free(&out);
}
