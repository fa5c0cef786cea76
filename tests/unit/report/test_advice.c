#include "report/advice.h"
#include "story.h"
#include "support.h"

static const struct {
    story told;
    const char *headline;
    const char *option;
} LIMITS[] = {
    {{4, 64, 16, .map = 1, .reduce = 0.1}, "Reading and mapping the input", "More ranks"},
    {{4, 64, 16, .map = 0.01, .reduce = 1}, "Sorting, reducing and writing", "More ranks"},
    {{4, 64, 16, .plan = 9, .map = 0.1}, "Planning", "--files-from"},
    {{4, 64, 16, .map = 0.1, .commit = 9}, "Merging the result on one rank", "-o NAME"},
    {{8, 2, 16, .map = 9}, "Too few map tasks", "--split-size"},
    {{4, 64, 16, .map = 0.1, .slow_split = 90}, "One slow map task", "--no-backup-tasks"},
    {{4, 4000, 4, .map = 1e-4, .wait_for_order = 1e-3}, "Map tasks too small", "--split-size"},
    {{8, 64, 2, .map = 0.01, .reduce = 1}, "Too few partitions", "--reducers 32"},
    {{4, 64, 16, .map = 0.01, .reduce = 1, .large_partition = 9},
     "One large partition",
     "combiner"},
    {{4, 64, 16, .map = 0.01, .shuffle = 1, .reduce = 0.1}, "The shuffle", "--reducers"},
    {{4, 64, 16, .map = 1e-3}, "Nothing worth tuning", "larger input"},
};

static advice advise(const story *told, settings config, uint32_t cores)
{
    event_log log;
    story_tell(&log, told);
    run_summary figures;
    assert_ok(summary_make(&figures, &log, &cause));
    advice given;
    advice_give(&given, &figures, &config, cores, false);
    summary_release(&figures);
    event_log_release(&log);
    return given;
}

START_TEST(each_limit_is_named_with_its_cure)
{
    advice given = advise(&LIMITS[_i].told, (settings){.output.kind = OUTPUT_FILE}, 64);
    ck_assert_uint_eq(given.count, 1);
    ck_assert_str_eq(given.items[0].headline, LIMITS[_i].headline);
    ck_assert_ptr_nonnull(strstr(given.items[0].remedy, LIMITS[_i].option));
}

START_TEST(spills_ask_for_memory_unless_a_checkpoint_causes_them)
{
    story told = {4, 96, 16, .map = 1, .spills = true};
    advice given = advise(&told, (settings){0}, 64);
    ck_assert_uint_eq(given.count, 2);
    /* 6 GiB among four ranks, in three eighths of their memory, and a quarter to spare. */
    const char *advised = strstr(given.items[1].remedy, "--memory ");
    ck_assert_ptr_nonnull(advised);
    ck_assert_double_eq_tol(strtod(advised + strlen("--memory "), NULL), 5.5, 0.6);
    ck_assert_uint_eq(advise(&told, (settings){.checkpoint = "saved"}, 64).count, 1);
}

START_TEST(a_retry_in_isolation_is_no_lack_of_memory)
{
    event_log log;
    story_tell(&log, &LIMITS[0].told);
    event_log_add_spill(&log, 0, MIB);
    run_summary figures;
    assert_ok(summary_make(&figures, &log, &cause));
    advice given;
    advice_give(&given, &figures, &(settings){0}, 64, false);
    ck_assert_uint_eq(given.count, 1);
    summary_release(&figures);
    event_log_release(&log);
}

START_TEST(a_full_node_is_not_told_to_add_ranks)
{
    advice given = advise(&LIMITS[0].told, (settings){0}, 2);
    ck_assert_ptr_nonnull(strstr(given.items[0].remedy, "More nodes"));
    ck_assert_str_eq(given.items[1].headline, "More ranks than cores");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_limit_is_named_with_its_cure, 0, COUNT_OF(LIMITS));
    tcase_add_test(tests, spills_ask_for_memory_unless_a_checkpoint_causes_them);
    tcase_add_test(tests, a_retry_in_isolation_is_no_lack_of_memory);
    tcase_add_test(tests, a_full_node_is_not_told_to_add_ranks);
}
