/* A folder has one owner at a time. */
#include "base/lease.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

static void make_old(const char *path, time_t seconds)
{
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

static void assert_taken_as(uint64_t generation)
{
    lease *held = lease_take(".", 60, &cause);
    assert_ok(held != NULL);
    ck_assert_uint_eq(lease_generation(held), generation);
    assert_ok(lease_refresh(held, &cause));
    lease_release(held);
}

START_TEST(a_live_holder_is_named_until_it_releases)
{
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_NONE);
    lease *held = lease_take(".", 60, &cause);
    assert_ok(held != NULL);
    char holder[32];
    snprintf(holder, sizeof holder, "process %d on ", (int)getpid());
    assert_fails(lease_take(".", 60, &cause) != NULL, holder);
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_HELD);
    lease_release(held);
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_LAPSED);
    assert_taken_as(2);
}
END_TEST

START_TEST(a_stale_holder_learns_that_it_was_replaced)
{
    lease *sleeper = lease_take(".", 60, &cause);
    make_old("lease.1", 100);
    assert_ok(lease_refresh(sleeper, &cause));
    assert_fails(lease_take(".", 60, &cause) != NULL, "in use");
    make_old("lease.1", 100);
    assert_taken_as(2);
    assert_fails(lease_refresh(sleeper, &cause), "taken over");
    lease *third = lease_take(".", 60, &cause);
    assert_fails(lease_refresh(sleeper, &cause), "taken over");
    lease_release(sleeper);
    ck_assert_int_eq(lease_inspect(".", 60), LEASE_HELD);
    lease_release(third);
}
END_TEST

START_TEST(other_hosts_and_torn_files_are_judged_by_age)
{
    write_file("lease.7", mr_string("{\"host\": \"n9\", \"machine\": \"\", \"pid\": 2000000000}"));
    assert_fails(lease_take(".", 60, &cause) != NULL, "on n9");
    make_old("lease.7", 100);
    assert_taken_as(8);
    write_file("lease.9", mr_string("{\"ho"));
    assert_fails(lease_take(".", 60, &cause) != NULL, "being taken");
    make_old("lease.9", 30);
    assert_taken_as(10);
    write_file("lease.11", mr_string("{\"format_version\": 2, \"released\": true}"));
    assert_fails(lease_take(".", 60, &cause) != NULL, "newer version");
}
END_TEST

/* Each rival stops once it has tried, so that the winner lives while the others try. */
START_TEST(one_of_many_rivals_wins_and_is_replaced_once_dead)
{
    enum {
        RIVALS = 8
    };
    pid_t rivals[RIVALS];
    for (int i = 0; i < RIVALS; i++) {
        rivals[i] = fork();
        if (rivals[i] == 0) {
            bool won = lease_take(".", 60, &cause) != NULL;
            raise(SIGSTOP);
            _exit(won);
        }
    }
    int status = 0;
    int winners = 0;
    for (int i = 0; i < RIVALS; i++) {
        ck_assert_int_eq(waitpid(rivals[i], &status, WUNTRACED), rivals[i]);
    }
    for (int i = 0; i < RIVALS; i++) {
        kill(rivals[i], SIGCONT);
        ck_assert_int_eq(waitpid(rivals[i], &status, 0), rivals[i]);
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
    tcase_add_test(tests, other_hosts_and_torn_files_are_judged_by_age);
    tcase_add_test(tests, one_of_many_rivals_wins_and_is_replaced_once_dead);
}
