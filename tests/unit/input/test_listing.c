#include "reading.h"

#include <sys/resource.h>
#include <unistd.h>

static void make_tree(void)
{
    shell("mkdir -p d/a d/.git d/out d/tmp && for f in d/a.txt d/a/z.log d/B.txt d/.hidden "
          "d/.git/x d/out/part d/tmp/t.txt 'd/[x] \"\303\251\"'; do echo \"$f\" >\"$f\"; done");
}

START_TEST(folders_are_read_in_bytewise_order)
{
    make_tree();
    reading run = reading_of("./d/");
    assert_ok(read_input(&run, MIB));
    ck_assert_str_eq(text_of(&run.places), "./d/B.txt:0 ./d/[x] \"\u00e9\":0 ./d/a.txt:0 "
                                           "./d/a/z.log:0 ./d/out/part:0 ./d/tmp/t.txt:0 ");
    reading_free(&run);
}
END_TEST

START_TEST(globs_are_expanded_unless_a_file_has_that_name)
{
    make_tree();
    reading run = reading_of("d/*.txt");
    add(&run.arguments, "d/[x] \"\u00e9\"");
    add(&run.arguments, "d/{a,nothing}");
    add(&run.arguments, "d/.h*");
    assert_read(&run, MIB, "d/.hidden|d/B.txt|d/[x] \"\u00e9\"|d/a.txt|d/a/z.log|");
    add(&run.arguments, "d/*.csv");
    assert_refused(list_files(&run), "no file matches d/*.csv");
    reading_free(&run);
}
END_TEST

START_TEST(filters_choose_files_and_prune_folders)
{
    make_tree();
    shell("mkfifo d/tmp/pipe.txt && ln -s nowhere d/link");
    reading run = reading_of("d");
    add(&run.include, "*.txt");
    add(&run.include, "a/*");
    add(&run.exclude, "tmp");
    add(&run.exclude, "B*");
    assert_read(&run, MIB, "d/a.txt|d/a/z.log|");
    reading_free(&run);
}
END_TEST

START_TEST(lists_of_files_come_in_any_convention)
{
    make_tree();
    reading run = {.format.size_limit = MIB, .files_from = "list"};
    write_file("list", BYTES("\xef\xbb\xbf"
                             "d/a.txt\r\n\r\nd/a\r\nd/a.txt"));
    assert_read(&run, MIB, "d/a.txt|d/a.txt|d/a/z.log|");
    write_file("two\nlines", BYTES("x"));
    write_file("list", BYTES("two\nlines\0d/B.txt\0gone\0"));
    assert_refused(list_files(&run), "--files-from list: cannot read gone");
    run.format.skip_bad_files = true;
    assert_read(&run, MIB, "d/B.txt|x|");
    assert_noted(&run, "skip[gone]");
    run.files_from = "no-list";
    assert_refused(list_files(&run), "no-list");
    reading_free(&run);
}
END_TEST

START_TEST(what_cannot_be_read_is_named)
{
    static const char *const CASES[][2] = {
        {"rmdir d", "cannot read d: No such file"},
        {"mkfifo d/p", "d/p is a pipe (FIFO)"},
        {"ln -s /dev/zero d/z", "d/z is a device"},
        {"ln -s l d/l", "cannot read d/l: Too many levels"},
        {"mkdir d/e && ln -s .. d/e/up", "d/e/up is a symbolic link loop"},
        {"ln -s /proc/version d/v", "d/v does not tell its size"},
        {"echo >d/f && chmod 0 d/f", "cannot read d/f: Permission denied"},
        {"chmod 0 d", "cannot read d: Permission denied"},
    };
    shell("mkdir d && chmod 755 . d");
    shell(CASES[_i][0]);
    bool root = geteuid() == 0;
    ck_assert(!root || seteuid(65534) == 0);
    reading run = reading_of("d");
    assert_refused(list_files(&run), CASES[_i][1]);
    ck_assert(!root || seteuid(0) == 0);
    shell("test ! -e d || chmod 755 d");
    reading_free(&run);
}
END_TEST

START_TEST(a_file_is_read_as_it_was_listed_or_not_at_all)
{
    static const char *const CHANGES[][2] = {
        {"echo more >>in", NULL},
        {"cp -p in copy && mv copy in", NULL},
        {"truncate -s -1 in", "in shrank during the job"},
        {"rm in", "cannot read in"},
        {"rm in && mkfifo in", "in is no longer a regular file"},
        {"tr 1 2 <in >new && touch -r in new && mv new in", "in was changed or replaced"},
        {"(echo; cat in) >new && cat new >in", "in was changed or replaced"},
        {"echo | dd of=in bs=1 seek=5000 conv=notrunc status=none", "in was changed or replaced"},
    };
    write_numbers("in", 10000);
    shell("touch -t 202001010000 in");
    reading run = reading_of("in");
    assert_ok(list_files(&run) && plan_splits(&run, 50000));
    shell(CHANGES[_i][0]);
    if (CHANGES[_i][1] == NULL) {
        assert_ok(read_splits(&run));
        ck_assert_uint_eq(run.records.size, 160000);
    } else {
        assert_refused(read_splits(&run), CHANGES[_i][1]);
    }
    reading_free(&run);
}
END_TEST

START_TEST(a_long_list_needs_few_descriptors_and_keeps_its_notes_in_order)
{
    shell("mkdir d && cd d && seq 3000 | split -l1 -a3 && : >a.gz && : >z.gz && "
          "printf 'Obj\\1' >xbbb.avro");
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, 40}), 0);
    reading run = reading_of("d");
    assert_refused(list_files(&run), "d/xbbb.avro is an Avro file");
    run.format.skip_bad_files = true;
    assert_ok(read_input(&run, MIB));
    ck_assert_uint_eq(run.blocks, 3000);
    ck_assert_uint_eq(split_plan_count(run.plan), 3);
    const char *skip = strstr(text_of(&run.notes), "skip[d/xbbb.avro]");
    ck_assert(strstr(run.notes.data, "warn[d/a.gz]") == run.notes.data);
    ck_assert(skip != NULL && strstr(skip, "warn[d/z.gz]") != NULL);
    reading_free(&run);
}
END_TEST

static bool keep_stamp(void *context, const char *path, uint64_t stamp, failure *why)
{
    (void)why;
    ck_assert_str_eq(path, "in");
    *(uint64_t *)context = stamp;
    return true;
}

static uint64_t stamp_after(reading *run, const char *command)
{
    uint64_t stamp = 0;
    shell(command);
    assert_ok(list_files(run) && input_list_stamps(run->files, keep_stamp, &stamp, &cause));
    return stamp;
}

START_TEST(stamps_follow_the_file_and_not_its_inode)
{
    reading run = reading_of("in");
    uint64_t first = stamp_after(&run, "echo a >in && touch -t 202001010000 in");
    ck_assert_uint_eq(first, stamp_after(&run, "cp -p in copy && mv copy in"));
    ck_assert_uint_ne(first, stamp_after(&run, "touch in"));
    ck_assert_uint_ne(first, stamp_after(&run, "echo b >in && touch -t 202001010000 in"));
    run.node_local = true;
    first = stamp_after(&run, "true");
    ck_assert_uint_eq(first, stamp_after(&run, "touch in"));
    reading_free(&run);
}
END_TEST

/* Each folder stands for a node's disk. */
static bool join_nodes(reading *run)
{
    static const char *const NODES[] = {"n0", "n1", "n2"};
    buffer encoded[3] = {{0}};
    mr_bytes lists[3];
    run->node_local = true;
    for (size_t i = 0; i < 3; i++) {
        ck_assert_int_eq(chdir(NODES[i]), 0);
        assert_ok(list_files(run) && input_list_encode(run->files, &encoded[i], &cause));
        ck_assert_int_eq(chdir(".."), 0);
        lists[i] = buffer_bytes(&encoded[i]);
    }
    input_list_free(run->files);
    run->files = input_list_join(lists, NODES, 3, &cause);
    for (size_t i = 0; i < 3; i++) {
        buffer_free(&encoded[i]);
    }
    return run->files != NULL;
}

START_TEST(nodes_lists_are_joined_into_sites)
{
    shell("mkdir -p n0/d n1/d n2 && echo a >n0/d/a && echo b >n0/d/b && echo c >n0/d/c && "
          "echo c >n1/d/c && touch -t 202001010000 n1/d/c && echo d >n1/d/d && echo e >n0/d/e");
    reading run = reading_of("d");
    assert_ok(join_nodes(&run) && plan_splits(&run, MIB));
    ck_assert_uint_eq(input_list_file_count(run.files), 5);
    ck_assert_uint_eq(split_plan_site_count(run.plan), 3);
    static const unsigned HOLDERS[] = {1, 3, 2, 1};
    ck_assert_uint_eq(split_plan_count(run.plan), COUNT_OF(HOLDERS));
    for (uint32_t split = 0; split < COUNT_OF(HOLDERS); split++) {
        for (uint32_t node = 0; node < 3; node++) {
            ck_assert_int_eq(
                split_plan_site_has_node(run.plan, split_plan_site(run.plan, split), node),
                HOLDERS[split] >> node & 1);
        }
    }
    reading_free(&run);
}
END_TEST

START_TEST(any_replica_serves_and_all_must_agree)
{
    shell("mkdir n0 n1 n2 && echo a >n0/in && echo a >n2/in && touch -t 202001010000 n2/in");
    reading run = reading_of("in");
    assert_ok(join_nodes(&run) && plan_splits(&run, 1));
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(chdir(i == 0 ? "n0" : "n2"), 0);
        assert_ok(read_splits(&run));
        ck_assert_str_eq(text_of(&run.records), "a|");
        ck_assert_int_eq(chdir(".."), 0);
    }
    shell("echo b >n2/in");
    assert_refused(join_nodes(&run), "in differs in content between the nodes n0 and n2");
    shell("echo bb >n2/in");
    assert_refused(join_nodes(&run), "in differs in size");
    add(&run.arguments, "typo");
    assert_refused(join_nodes(&run), "cannot read typo: no node has it");
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, folders_are_read_in_bytewise_order);
    tcase_add_test(tests, globs_are_expanded_unless_a_file_has_that_name);
    tcase_add_test(tests, filters_choose_files_and_prune_folders);
    tcase_add_test(tests, lists_of_files_come_in_any_convention);
    tcase_add_loop_test(tests, what_cannot_be_read_is_named, 0, 8);
    tcase_add_loop_test(tests, a_file_is_read_as_it_was_listed_or_not_at_all, 0, 8);
    tcase_add_test(tests, a_long_list_needs_few_descriptors_and_keeps_its_notes_in_order);
    tcase_add_test(tests, stamps_follow_the_file_and_not_its_inode);
    tcase_add_test(tests, nodes_lists_are_joined_into_sites);
    tcase_add_test(tests, any_replica_serves_and_all_must_agree);
}
