/* Each line is a time, an event, and all that the scheduler does about it. */
#include "support.h"

#include "base/buffer.h"
#include "sched/scheduler.h"

static scheduler *sched;

static void begin(sched_config config)
{
    static const uint64_t WEIGHTS[] = {1, 1, 1, 1};
    config.weights = WEIGHTS;
    config.master_works = config.backups = true;
    scheduler_free(sched);
    sched = scheduler_new(&config, &cause);
    assert_ok(sched != NULL);
}

/* Actions read as "map2@1": the kind, its task or segment, and its rank. */
static void at(double now, event happened, const char *expected)
{
    static const char *const NAMES[] = {"map",    "restore", "accept",  "drop",
                                        "assign", "wave",    "commit",  "cancel",
                                        "finish", "stopped", "give-up", "no-holder"};
    happened.now = now;
    assert_ok(scheduler_step(sched, &happened, &cause));
    buffer text = {0};
    for (action next; scheduler_next_action(sched, &next);) {
        bool seals = next.kind == ACTION_MAP && next.task == SCHED_NONE;
        buffer_printf(&text, "%s%s", text.size > 0 ? " " : "", seals ? "seal" : NAMES[next.kind]);
        if (next.kind == ACTION_CANCEL) {
            buffer_printf(&text, "@%u", next.rank);
        } else if (next.kind != ACTION_WAVE && next.kind < ACTION_FINISH) {
            bool of_segment = seals || (next.kind >= ACTION_RESTORE && next.kind <= ACTION_DROP);
            buffer_printf(&text, "%u@%u%s", of_segment ? next.segment : next.task, next.rank,
                          next.isolate ? "-isolated" : "");
        }
    }
    ck_assert_msg(strcmp(buffer_bytes(&text).data, expected) == 0, "at %g s: \"%s\", not \"%s\"",
                  now, buffer_bytes(&text).data, expected);
    buffer_free(&text);
}

static const event TICK = {.kind = EVENT_TICK};

/* `number` is that of the request or the attempt. */
static event from(uint32_t rank, event_kind kind, uint32_t number)
{
    return (event){.kind = kind, .rank = rank, .request = number, .attempt = number};
}

static event wave_ended(uint32_t rank, uint32_t wave, uint32_t attempt)
{
    return (event){.kind = EVENT_WAVE_ENDED, .rank = rank, .wave = wave, .attempt = attempt};
}

START_TEST(a_lost_rank_s_work_runs_again_and_its_last_split_isolated)
{
    begin((sched_config){.ranks = 2, .splits = 3, .partitions = 1});
    at(0.0, TICK, "map0@0 map1@1");
    at(0.1, from(1, EVENT_MAPPED, 0), "accept1@1 map2@1");
    at(0.2, from(1, EVENT_MAPPED, 0), "");
    at(0.3, from(1, EVENT_RANK_LOST, 0), "drop2@1 drop1@1 map1@0");
    at(0.4, from(1, EVENT_MAPPED, 1), "");
    at(0.5, from(0, EVENT_MAPPED, 0), "accept0@0");
    at(0.6, from(0, EVENT_MAPPED, 1), "accept3@0 map2@0-isolated");
    at(0.7, from(0, EVENT_MAPPED, 2), "accept4@0 assign0@0 wave");
    at(0.8, wave_ended(0, 1, 0), "");
    at(0.9, from(0, EVENT_REDUCED, 0), "");
    at(1.0, from(0, EVENT_PART_SAVED, 0), "commit0@0 finish");
}
END_TEST

START_TEST(a_failed_split_goes_to_another_rank_until_it_is_given_up)
{
    begin((sched_config){.ranks = 2, .splits = 1});
    at(0.0, TICK, "map0@0");
    at(0.1, from(0, EVENT_MAP_FAILED, 0), "drop0@0");
    at(0.2, TICK, "map0@1");
    at(0.3, from(1, EVENT_MAP_FAILED, 0), "drop1@1");
    at(0.4, from(0, EVENT_RANK_LOST, 0), "map0@1");
    at(0.5, from(1, EVENT_MAP_FAILED, 1), "drop2@1 map0@1");
    at(0.6, from(1, EVENT_MAP_FAILED, 2), "give-up");
}
END_TEST

START_TEST(a_hung_split_is_backed_up_again_when_its_backup_fails)
{
    begin((sched_config){.ranks = 2, .splits = 2});
    at(0.0, TICK, "map0@0 map1@1");
    at(0.1, from(0, EVENT_MAPPED, 0), "accept0@0");
    at(1.0, TICK, "");
    at(2.0, TICK, "map1@0");
    at(2.1, from(0, EVENT_MAP_FAILED, 1), "drop2@0");
    at(4.0, TICK, "map1@0");
    at(4.1, from(0, EVENT_MAPPED, 2), "drop1@1 accept3@0 finish");
}
END_TEST

START_TEST(a_hung_partition_is_backed_up_again_when_its_backup_is_dropped)
{
    begin((sched_config){.ranks = 3, .partitions = 2});
    at(0.0, TICK, "assign0@0 assign1@1 wave");
    at(0.1, wave_ended(0, 1, 0), "");
    at(0.1, wave_ended(1, 1, 1), "");
    at(0.1, wave_ended(2, 1, SCHED_NONE), "");
    at(0.2, from(0, EVENT_REDUCED, 0), "");
    at(0.3, from(0, EVENT_PART_SAVED, 0), "commit0@0");
    at(2.0, TICK, "assign1@0 wave");
    at(2.1, from(2, EVENT_RANK_LOST, 0), "");
    at(2.2, from(0, EVENT_REDUCE_DROPPED, 2), "");
    at(2.3, TICK, "assign1@0 wave");
    at(2.4, wave_ended(0, 3, 3), "");
    at(2.5, from(0, EVENT_REDUCED, 3), "");
    at(2.6, from(0, EVENT_PART_SAVED, 3), "commit1@0 cancel@1 finish");
}
END_TEST

START_TEST(a_hung_restore_is_mapped_afresh)
{
    begin((sched_config){.ranks = 2, .splits = 2});
    ck_assert(scheduler_add_saved_segment(sched, (const uint32_t[]){0}, 1));
    ck_assert(!scheduler_add_saved_segment(sched, (const uint32_t[]){0, 1}, 2));
    ck_assert(scheduler_add_saved_segment(sched, (const uint32_t[]){1}, 1));
    at(0.0, TICK, "restore0@0 restore1@1");
    at(0.1, from(0, EVENT_MAPPED, 0), "accept0@0");
    at(2.0, TICK, "map1@0");
}
END_TEST

START_TEST(a_stop_seals_what_is_mapped)
{
    begin((sched_config){.ranks = 1, .splits = 4, .partitions = 1, .segment_seconds = 10});
    at(0.0, TICK, "map0@0 map1@0");
    at(0.1, (event){.kind = EVENT_STOP}, "seal0@0");
    at(0.2, from(0, EVENT_MAPPED, 0), "");
    at(0.3, from(0, EVENT_MAPPED, 1), "");
    at(0.4, from(0, EVENT_MAPPED, 2), "accept0@0 stopped");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_lost_rank_s_work_runs_again_and_its_last_split_isolated);
    tcase_add_test(tests, a_failed_split_goes_to_another_rank_until_it_is_given_up);
    tcase_add_test(tests, a_hung_split_is_backed_up_again_when_its_backup_fails);
    tcase_add_test(tests, a_hung_partition_is_backed_up_again_when_its_backup_is_dropped);
    tcase_add_test(tests, a_hung_restore_is_mapped_afresh);
    tcase_add_test(tests, a_stop_seals_what_is_mapped);
}
