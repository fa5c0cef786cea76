/* A child can use HDF5, whatever another thread of its parent was doing with it. */
#include "hdf5/file.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static atomic_bool is_done;

static void *use_library(void *context)
{
    while (!atomic_load(&is_done) && h5_prepare(context)) {
    }
    return NULL;
}

START_TEST(a_child_never_finds_the_library_locked)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, use_library, &cause), 0);
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (child == 0) {
            signal(SIGALRM, SIG_DFL);
            alarm(10);
            _exit(h5_prepare(&(failure){0}) ? 0 : 1);
        }
        int status = -1;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        ck_assert_int_eq(status, 0);
    }
    atomic_store(&is_done, true);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_ok(!failure_is_set(&cause));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_child_never_finds_the_library_locked);
}
