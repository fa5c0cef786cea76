/* A result appears whole or not at all, and takes the place of nothing else. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fixture.h"

static const record old_rows[] = {{BYTES("old"), BYTES("1")}};
static const record new_rows[] = {{BYTES("new"), BYTES("2")}, {BYTES("rows"), BYTES("3")}};
static sample earlier = {.rows = old_rows, .count = 1, .parts = 3};
static sample later = {.rows = new_rows, .count = 2, .parts = 2};
static const char *const names[] = {"r", "r.h5"};

static output_spec hdf5_at(const char *path)
{
    return spec_of(path, FORMAT_HDF5, LAYOUT_PACKED);
}

static bool only_plain_renames;
static int special_renames;

/* Takes the place of the C library's renameat2, to play a file system such as NFS. */
int rename_with_flags(int old_folder, const char *old, int new_folder, const char *new,
                      unsigned flags) __asm__("renameat2");

int rename_with_flags(int old_folder, const char *old, int new_folder, const char *new,
                      unsigned flags)
{
    errno = EINVAL;
    special_renames++;
    return only_plain_renames
               ? -1
               : (int)syscall(SYS_renameat2, old_folder, old, new_folder, new, flags);
}

START_TEST(only_overwrite_replaces)
{
    only_plain_renames = _i >= 2;
    output_spec output = hdf5_at(names[_i % 2]);
    output.overwrite = false;
    assert_ok(write_sample(&output, &earlier));
    ck_assert(!write_sample(&output, &later));
    ck_assert_int_eq(cause.status, MR_REFUSED);
    assert_fails(false, "--overwrite");
    assert_ok(read_sample(output.path, &earlier));
    output.overwrite = true;
    assert_ok(write_sample(&output, &later));
    assert_ok(read_sample(output.path, &later));
    ck_assert_uint_eq(count_entries("."), 1);
    ck_assert_int_gt(special_renames, 0);
}
END_TEST

START_TEST(a_result_that_appears_meanwhile_is_kept)
{
    output_spec output = hdf5_at(names[_i]);
    output.overwrite = false;
    staging_dir *space = staging_dir_open(&output, ".", &cause);
    assert_ok(space != NULL);
    assert_ok(write_sample(&output, &earlier));
    ck_assert_int_eq(access(staging_dir_path(space), F_OK), 0);
    assert_fails(commit_sample(space, &output, &later), "already exists");
    staging_dir_close(space);
    assert_ok(read_sample(output.path, &earlier));
}
END_TEST

START_TEST(other_things_are_never_replaced)
{
    output_spec folder = hdf5_at("r");
    assert_ok(write_sample(&folder, &earlier));
    write_file("r/notes.txt", mr_string("mine"));
    assert_fails(write_sample(&folder, &later), "holds notes.txt");
    ck_assert_int_eq(unlink("r/notes.txt"), 0);
    write_file("r/manifest.json", mr_string("{\"name\": \"a web app\"}"));
    assert_fails(write_sample(&folder, &later), "no manifest");

    output_spec file = hdf5_at("r.h5");
    ck_assert_int_eq(mkfifo("r.h5", 0600), 0);
    assert_fails(write_sample(&file, &later), "not a regular file");
    output_spec nowhere = hdf5_at("r/manifest.json/r.h5");
    assert_fails(write_sample(&nowhere, &later), "r/manifest.json/r.h5");
    ck_assert_uint_eq(count_entries("."), 2);
}
END_TEST

START_TEST(links_slashes_and_long_names_are_followed)
{
    char name[256] = "";
    memset(name, 'n', sizeof name - 1);
    ck_assert_int_eq(mkdir(name, 0777), 0);
    ck_assert_int_eq(symlink(name, "link"), 0);
    output_spec output = hdf5_at("link/");
    assert_ok(write_sample(&output, &later));
    assert_ok(read_sample(name, &later));
    output.path = "fresh/";
    assert_ok(write_sample(&output, &later));
    assert_ok(read_sample("fresh", &later));
}
END_TEST

START_TEST(kept_parts_stay_and_are_never_written_over)
{
    output_spec output = hdf5_at("r");
    later.keep_parts = earlier.keep_parts = true;
    assert_ok(write_sample(&output, &later));
    assert_ok(read_sample("p1", &(sample){.rows = new_rows + 1, .count = 1}));
    output.path = "second";
    assert_ok(write_sample(&output, &earlier));
    assert_ok(read_sample("r", &later));
}
END_TEST

static void die_with_staging_dir(const output_spec *output, bool amid_replacing)
{
    pid_t child = fork();
    if (child == 0) {
        staging_dir *space = staging_dir_open(output, ".", &cause);
        if (space != NULL && amid_replacing) {
            rename(output->path,
                   string_format(&cause, "%s/result.earlier", staging_dir_path(space)));
        }
        raise(SIGKILL);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
}

START_TEST(what_a_dead_run_left_is_cleared_away)
{
    output_spec output = hdf5_at("r");
    die_with_staging_dir(&output, false);
    ck_assert_uint_eq(count_entries("."), 1);
    assert_ok(write_sample(&output, &earlier));
    ck_assert_uint_eq(count_entries("."), 1);

    die_with_staging_dir(&output, true);
    ck_assert_int_ne(access("r", F_OK), 0);
    output.overwrite = false;
    assert_fails(write_sample(&output, &later), "already exists");
    assert_ok(read_sample("r", &earlier));
    ck_assert_uint_eq(count_entries("."), 1);
}
END_TEST

static void limit_file_size(rlim_t size)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

/* The limit rises until all fits, so that each stage gets to be the one that fails. */
START_TEST(a_full_disk_leaves_the_earlier_result_and_no_litter)
{
    enum {
        COUNT = 24000
    };
    static record rows[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        rows[i] = (record){BYTES("a key that is long enough to outgrow the writer's buffers"),
                           BYTES("v")};
    }
    const output_spec *const outputs[] = {
        &(output_spec){OUTPUT_FOLDER, "r", FORMAT_HDF5, LAYOUT_PACKED, .overwrite = true},
        &(output_spec){OUTPUT_FOLDER, "r", FORMAT_HDF5, LAYOUT_STRINGS, .overwrite = true},
        &(output_spec){OUTPUT_FILE, "r.h5", FORMAT_HDF5, LAYOUT_STRINGS, .overwrite = true},
        &(output_spec){OUTPUT_FOLDER, "r", FORMAT_JSONL, LAYOUT_PACKED, .overwrite = true},
    };
    const output_spec *output = outputs[_i];
    sample large = {.schema.order = ORDER_INPUT, .rows = rows, .count = COUNT, .parts = 1};
    assert_ok(write_sample(output, &earlier));
    signal(SIGXFSZ, SIG_IGN);
    int failures = 0;
    for (rlim_t size = 20;; size += size < 1 * MIB ? 3 * size : size / 4, failures++) {
        limit_file_size(size);
        bool written = write_sample(output, &large);
        limit_file_size(RLIM_INFINITY);
        ck_assert_uint_eq(count_entries("."), 1);
        if (written) {
            break;
        }
        ck_assert_ptr_nonnull(strstr(cause.message, output->path));
        assert_fails(false, "File too large");
        assert_ok(read_sample(output->path, &earlier));
    }
    ck_assert_int_ge(failures, 8);
    assert_ok(read_sample(output->path, &large));
}
END_TEST

static bool parse_output(const char *line, output_spec *output)
{
    char *words[8];
    char *copy = string_copy(line, &cause);
    int count = 0;
    for (char *word = strtok(copy, " "); word != NULL; word = strtok(NULL, " ")) {
        words[count++] = word;
    }
    options given = {0};
    bool ok = output_declare_options(&given, &cause) &&
              options_parse(&given, count, words, &cause) &&
              output_from_options(&given, output, &cause);
    options_free(&given);
    free(copy);
    return ok;
}

START_TEST(options_choose_the_output)
{
    static const struct {
        const char *line;
        output_kind kind;
        output_format format;
        output_layout layout;
    } cases[] = {{"", OUTPUT_PRINTED, FORMAT_TEXT, LAYOUT_PACKED},
                 {"--format jsonl", OUTPUT_PRINTED, FORMAT_JSONL, LAYOUT_PACKED},
                 {"-o a.h5", OUTPUT_FILE, FORMAT_HDF5, LAYOUT_STRINGS},
                 {"-o a.h5 --layout packed", OUTPUT_FILE, FORMAT_HDF5, LAYOUT_PACKED},
                 {"-o a.h5/", OUTPUT_FOLDER, FORMAT_HDF5, LAYOUT_PACKED},
                 {"-o a.tsv", OUTPUT_FILE, FORMAT_TSV, LAYOUT_PACKED},
                 {"-o a.jsonl", OUTPUT_FILE, FORMAT_JSONL, LAYOUT_PACKED},
                 {"-o a.v2 --format text", OUTPUT_FOLDER, FORMAT_TEXT, LAYOUT_PACKED}};
    output_spec output = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(parse_output(cases[i].line, &output));
        ck_assert_msg(output.kind == cases[i].kind && output.format == cases[i].format &&
                          output.layout == cases[i].layout,
                      "%s", cases[i].line);
    }
    assert_fails(parse_output("-o a.h5 --format text", &output), "contradicts");
    assert_fails(parse_output("--format hdf5", &output), "needs -o");
    assert_fails(parse_output("-o a.txt --compress", &output), "only to HDF5");
    assert_fails(parse_output("-o a --layout rows", &output), "strings or packed");
    assert_fails(parse_output("--output=", &output), "needs the name");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_overwrite_replaces, 0, 4);
    tcase_add_loop_test(tests, a_result_that_appears_meanwhile_is_kept, 0, 2);
    tcase_add_test(tests, other_things_are_never_replaced);
    tcase_add_test(tests, links_slashes_and_long_names_are_followed);
    tcase_add_test(tests, kept_parts_stay_and_are_never_written_over);
    tcase_add_test(tests, what_a_dead_run_left_is_cleared_away);
    tcase_add_loop_test(tests, a_full_disk_leaves_the_earlier_result_and_no_litter, 0, 4);
    tcase_add_test(tests, options_choose_the_output);
}
