#include "support.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

failure cause;

static char *suite_folder;

void assert_failed(bool succeeded, const char *call, const char *text)
{
    ck_assert_msg(!succeeded, "%s succeeded", call);
    ck_assert_msg(strstr(cause.message, text) != NULL, "%s said \"%.900s\", without \"%s\"", call,
                  cause.message, text);
    failure_clear(&cause);
}

void write_file(const char *path, mr_bytes contents)
{
    assert_quietly(file_replace(path, contents, false, &cause));
}

static void enter_new_folder(void)
{
    char name[] = "XXXXXX";
    ck_assert_int_eq(chdir(suite_folder), 0);
    ck_assert_ptr_nonnull(mkdtemp(name));
    ck_assert_int_eq(chdir(name), 0);
    failure_clear(&cause);
}

int main(int argc, char **argv)
{
    const char *parent = getenv("TMPDIR");
    suite_folder =
        string_format(&cause, "%s/millrace-test-XXXXXX", parent != NULL ? parent : "/tmp");
    if (argc < 1 || suite_folder == NULL || mkdtemp(suite_folder) == NULL) {
        return EXIT_FAILURE;
    }
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 240);
    tcase_add_checked_fixture(tests, enter_new_folder, NULL);
    add_tests(tests);
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    passed = file_remove_tree(suite_folder, &cause) && passed;
    free(suite_folder);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
