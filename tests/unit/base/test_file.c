#include "support.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* Asserts that the working folder has this many entries, and that so many of them are hidden. */
static void assert_entries(size_t count, size_t hidden)
{
    string_list names = {0};
    assert_ok(folder_list(".", &names, &cause));
    ck_assert_uint_eq(names.count, count);
    for (size_t i = 0; i < names.count; i++) {
        hidden -= names.items[i][0] == '.';
    }
    ck_assert_uint_eq(hidden, 0);
    string_list_free(&names);
}

static void assert_holds(const char *path, const char *text)
{
    buffer contents = {0};
    assert_ok(file_load(path, &contents, &cause));
    ck_assert(mr_equal(buffer_bytes(&contents), mr_string(text)));
    buffer_free(&contents);
}

START_TEST(a_draft_is_hidden_and_replaces_only_when_committed)
{
    char name[NAME_MAX + 1] = "";
    memset(name, 'n', _i == 0 ? 1 : NAME_MAX);
    write_file(name, mr_string("old"));
    for (int commits = 0; commits < 2; commits++) {
        file_draft draft;
        assert_ok(file_draft_begin(&draft, name, &cause));
        assert_ok(file_write(draft.fd, "new", 3, name, &cause) && file_draft_sync(&draft, &cause));
        assert_entries(2, 1);
        assert_holds(name, "old");
        assert_ok(!commits || file_draft_commit(&draft, &cause));
        file_draft_abandon(&draft);
        assert_entries(1, 0);
        assert_holds(name, commits ? "new" : "old");
    }
}
END_TEST

START_TEST(a_draft_that_cannot_take_its_name_is_removed)
{
    assert_ok(folder_make("taken", &cause));
    assert_fails(file_replace("taken", mr_string("new"), true, &cause), "cannot write taken");
    assert_entries(1, 0);
}
END_TEST

START_TEST(a_folder_need_not_be_readable_for_a_durable_write)
{
    enum {
        NOBODY = 65534
    };
    uid_t user = geteuid();
    ck_assert_int_eq(chmod(".", 0333), 0);
    ck_assert(user != 0 || seteuid(NOBODY) == 0);
    bool ok = file_replace("dropped", mr_string("new"), true, &cause);
    ck_assert(seteuid(user) == 0 && chmod(".", 0700) == 0);
    assert_ok(ok);
    assert_holds("dropped", "new");
}
END_TEST

START_TEST(a_nameless_file_leaves_no_entry)
{
    int fd = file_open_nameless(".");
    assert_ok(file_write(fd, "x", 1, "it", &cause));
    assert_entries(0, 0);
    close(fd);
    ck_assert(file_open_nameless("missing") == -1 && errno == ENOENT);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_draft_is_hidden_and_replaces_only_when_committed, 0, 2);
    tcase_add_test(tests, a_draft_that_cannot_take_its_name_is_removed);
    tcase_add_test(tests, a_folder_need_not_be_readable_for_a_durable_write);
    tcase_add_test(tests, a_nameless_file_leaves_no_entry);
}
