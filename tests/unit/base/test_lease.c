/* A folder has one owner at a time. */
#include "base/lease.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "support.h"

static const double STALE = 0.3;

static void make_old(const char *path, time_t seconds)
{
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static void assert_taken_as(uint64_t generation)
{
    lease *held = lease_take(".", STALE, &cause);
    assert_ok(held != NULL);
    ck_assert_uint_eq(lease_generation(held), generation);
    assert_ok(lease_refresh(held, &cause));
    lease_release(held);
}

/* Refreshes the file, until it is killed, as a node would whose clock is `behind` ours. */
static pid_t keep_touching(const char *path, time_t behind)
{
    make_old(path, behind);
    pid_t holder = fork();
    if (holder != 0) {
        return holder;
    }
    for (long turn = 1;; turn++) {
        struct timespec then = {.tv_sec = time(NULL) - behind, .tv_nsec = turn};
        if (utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0) != 0) {
            _exit(0);
        }
        clock_sleep(0.02);
    }
}

static void end_process(pid_t process)
{
    ck_assert_int_eq(kill(process, SIGKILL), 0);
    ck_assert_int_eq(waitpid(process, NULL, 0), process);
}

START_TEST(a_live_holder_is_named_until_it_releases)
{
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_NONE);
    lease *held = lease_take(".", 60, &cause);
    assert_ok(held != NULL);
    char holder[32];
    snprintf(holder, sizeof holder, "process %d on ", (int)getpid());
    pid_t refresher = keep_touching("lease.1", 0);
    assert_fails(lease_take(".", 60, &cause) != NULL, holder);
    end_process(refresher);
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_HELD);
    lease_release(held);
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_LAPSED);
    assert_taken_as(2);
}
END_TEST

START_TEST(a_stale_holder_learns_that_it_was_replaced)
{
    lease *sleeper = lease_take(".", 60, &cause);
    assert_ok(lease_refresh(sleeper, &cause));
    assert_taken_as(2);
    assert_fails(lease_refresh(sleeper, &cause), "taken over");
    lease *third = lease_take(".", 60, &cause);
    assert_fails(lease_refresh(sleeper, &cause), "taken over");
    lease_release(sleeper);
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_HELD);
    lease_release(third);
}
END_TEST

START_TEST(another_host_is_judged_by_change_whatever_its_clock)
{
    static const time_t BEHIND[] = {20, 100000, -100000};
    write_file("lease.7", mr_string("{\"host\": \"n9\", \"machine\": \"\", \"pid\": 2000000000}"));
    pid_t holder = keep_touching("lease.7", BEHIND[_i]);
    assert_fails(lease_take(".", 15, &cause) != NULL, "on n9");
    ck_assert_int_eq(lease_inspect(".", 15), LEASE_HELD);
    end_process(holder);
    assert_taken_as(8);
}
END_TEST

START_TEST(a_torn_file_is_taken_over_and_a_newer_one_is_not)
{
    write_file("lease.9", mr_string("{\"ho"));
    assert_taken_as(10);
    write_file("lease.11", mr_string("{\"format_version\": 2, \"released\": true}"));
    assert_fails(lease_take(".", 60, &cause) != NULL, "newer version");
}
END_TEST

/* Each backup stops once it has tried, so that the winner lives while the others try. */
START_TEST(one_of_many_backups_wins_and_is_replaced_once_dead)
{
    enum {
        BACKUPS = 8
    };
    pid_t backups[BACKUPS];
    for (int i = 0; i < BACKUPS; i++) {
        backups[i] = fork();
        if (backups[i] == 0) {
            bool won = lease_take(".", 60, &cause) != NULL;
            if (won) {
                keep_touching("lease.1", 0); /* which ends when the file goes */
            }
            raise(SIGSTOP);
            _exit(won);
        }
    }
    int status = 0;
    int winners = 0;
    for (int i = 0; i < BACKUPS; i++) {
        ck_assert_int_eq(waitpid(backups[i], &status, WUNTRACED), backups[i]);
    }
    for (int i = 0; i < BACKUPS; i++) {
        kill(backups[i], SIGCONT);
        ck_assert_int_eq(waitpid(backups[i], &status, 0), backups[i]);
        winners += WEXITSTATUS(status);
    }
    ck_assert_int_eq(winners, 1);
    assert_taken_as(2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_live_holder_is_named_until_it_releases);
    tcase_add_test(tests, a_stale_holder_learns_that_it_was_replaced);
    tcase_add_loop_test(tests, another_host_is_judged_by_change_whatever_its_clock, 0, 3);
    tcase_add_test(tests, a_torn_file_is_taken_over_and_a_newer_one_is_not);
    tcase_add_test(tests, one_of_many_backups_wins_and_is_replaced_once_dead);
}
