#include <fnmatch.h>

#include "report/progress/progress.h"
#include "report/summary.h"
#include "story.h"
#include "support.h"

static event_log log_of_ten_splits(void)
{
    event_log log;
    story_open(&log, &(story){.ranks = 3});
    log.splits = 10;
    log.expected_bytes = 10 * STORY_SPLIT_SIZE;
    event_log_enter(&log, PHASE_MAP);
    return log;
}

static void map(event_log *log, uint32_t split, uint32_t rank, attempt_end ending)
{
    story_end(log, story_begin(log, story_map_of(split, rank), 0), ending, 0);
}

static void assert_line(event_log *log, double at, const char *pattern)
{
    char text[PROGRESS_TEXT_SIZE];
    story_set_time(log, at);
    progress_describe(log, text);
    ck_assert_msg(fnmatch(pattern, text, 0) == 0, "\"%s\" is not \"%s\"", text, pattern);
}

START_TEST(the_line_gives_share_rate_and_time_left)
{
    event_log log = log_of_ten_splits();
    assert_line(&log, 5, "map 0%");
    map(&log, 0, 0, END_SUCCEEDED);
    map(&log, 1, 1, END_SUCCEEDED);
    assert_line(&log, 49.9, "map 20%, 2.6 MiB/s, 3 min 20 s left");
    log.maps_items = true;
    assert_line(&log, 49.9, "map 20%, 3 min 20 s left");
    event_log_release(&log);
}

START_TEST(resumed_work_counts_as_done_but_not_as_speed)
{
    event_log log = log_of_ten_splits();
    log.splits_resumed = 8;
    map(&log, 0, 0, END_SUCCEEDED);
    assert_line(&log, 9.5, "map 90%, * 10 s left");
    log.splits_resumed = 9;
    assert_line(&log, 90.5, "map 99%, *, no task done for 1 min 30 s");
    event_log_release(&log);
}

START_TEST(only_work_that_stands_is_done)
{
    event_log log = log_of_ten_splits();
    map(&log, 0, 0, END_SUCCEEDED);
    map(&log, 1, 1, END_SUCCEEDED);
    map(&log, 2, 1, END_SUCCEEDED);
    map(&log, 3, 2, END_FAILED);
    attempt_entry backup = story_map_of(0, 2);
    backup.backup = true;
    story_end(&log, story_begin(&log, backup, 0), END_SUCCEEDED, 0);
    assert_line(&log, 0, "map 30%*");
    assert_ok(event_log_lose_rank(&log, 1, "died", &cause));
    assert_line(&log, 0, "map 10%*, 1 rank lost");
    story_begin(&log, story_map_of(0, 2), 0);
    assert_line(&log, 0, "map 0%*");
    event_log_release(&log);
}

START_TEST(each_stage_starts_afresh_and_totals_add_up)
{
    event_log log;
    story first = {2, 6, 4, .map = 1, .reduce = 1};
    story_open(&log, &first);
    event_log_begin_stage(&log, "read", 0);
    double end = story_stage(&log, &first, 0);
    event_log_begin_stage(&log, "rank", 2);
    assert_line(&log, end + 2, "rank, round 3: plan, 2 s so far");
    log.splits = 40;
    log.expected_bytes = 40 * STORY_SPLIT_SIZE;
    event_log_enter(&log, PHASE_MAP);
    map(&log, 39, 1, END_SUCCEEDED);
    assert_line(&log, end + 12, "rank, round 3: map 2%, 6.4 MiB/s, 6 min 3? s left");

    run_summary figures;
    assert_ok(summary_make(&figures, &log, &cause));
    ck_assert_uint_eq(figures.stage_count, 2);
    ck_assert_uint_eq(figures.sums.splits, 46);
    ck_assert_uint_eq(figures.map.attempts, 7);
    ck_assert_str_eq(figures.skew.stage.name, "read");
    ck_assert_uint_eq(summary_stage(&figures, 0).shuffled_bytes, log.shuffled_bytes);
    ck_assert_uint_eq(summary_stage(&figures, 1).shuffled_bytes, 0);
    summary_release(&figures);
    event_log_release(&log);
}

START_TEST(neighbours_share_a_cell_of_the_matrix)
{
    event_log log;
    story_open(&log, &(story){.ranks = 100});
    buffer sources = {0};
    for (uint64_t row = 0; row < MATRIX_SIDE; row++) {
        buffer_put_u64(&sources, row + 1);
    }
    event_log_add_traffic(&log, 98, buffer_bytes(&sources));
    event_log_add_traffic(&log, 0, buffer_bytes(&sources));
    event_log_add_traffic(&log, 1, buffer_bytes(&sources));
    for (size_t row = 0; row < MATRIX_SIDE; row++) {
        ck_assert_uint_eq(log.matrix[row][MATRIX_SIDE - 2], row + 1);
        ck_assert_uint_eq(log.matrix[row][0], 2 * (row + 1));
    }
    buffer_free(&sources);
    event_log_release(&log);
}

START_TEST(figures_round_up_into_the_next_unit)
{
    ck_assert_str_eq(humanize_duration(0).text, "0 s");
    ck_assert_str_eq(humanize_duration(0.00123).text, "1.2 ms");
    ck_assert_str_eq(humanize_duration(0.9999).text, "1 s");
    ck_assert_str_eq(humanize_duration(59.7).text, "1 min");
    ck_assert_str_eq(humanize_duration(3599.9).text, "1 h");
    ck_assert_str_eq(humanize_duration(7500).text, "2 h 5 min");
    ck_assert_str_eq(humanize_number(UINT64_MAX).text, "18,446,744,073,709,551,615");
    ck_assert_str_eq(humanize_count(1000, "rank").text, "1,000 ranks");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_line_gives_share_rate_and_time_left);
    tcase_add_test(tests, resumed_work_counts_as_done_but_not_as_speed);
    tcase_add_test(tests, only_work_that_stands_is_done);
    tcase_add_test(tests, each_stage_starts_afresh_and_totals_add_up);
    tcase_add_test(tests, neighbours_share_a_cell_of_the_matrix);
    tcase_add_test(tests, figures_round_up_into_the_next_unit);
}
