/* What the Check suites share. Each test runs in a new, empty working folder. */
#ifndef TESTS_UNIT_SUPPORT_H
#define TESTS_UNIT_SUPPORT_H

#include <check.h>
#undef fail /* a deprecated name of Check's, and one of ours */

#include "base/failure.h"

/* Each suite defines this; main is in support.c. */
void add_tests(TCase *tests);

/* The failure that calls under test report to. Zeroed before each test. */
extern failure cause;

#define assert_ok(call) ck_assert_msg((call), "%s: %s", #call, cause.message)

/* Asserts that the call fails with a message that holds `text`, then clears the failure. */
#define assert_fails(call, text) assert_failed((call), #call, text)
void assert_failed(bool succeeded, const char *call, const char *text);

/* For inner loops: Check logs every assertion that passes, which is slow. */
#define assert_quietly(condition)                                                                  \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            ck_abort_msg("%s: %s", #condition, cause.message);                                     \
        }                                                                                          \
    } while (0)

void write_file(const char *path, mr_bytes contents);

#endif
