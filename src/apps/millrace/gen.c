/* millrace gen: repeatable input for benchmarks. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apps/millrace/commands.h"
#include "apps/millrace/gen_lines.h"
#include "base/array.h"
#include "base/file.h"
#include "paths/paths.h"
#include "result/commit/publish.h"
#include "result/output_format.h"
#include "supervisor/launcher.h"

enum {
    BLOCK_SIZE = 256 * 1024,
    BLOCK_ROOM = BLOCK_SIZE + GEN_LINE_ROOM
};

static const char *const kind_names[] = {
    [GEN_TEXT] = "text",
    [GEN_DISTINCT] = "distinct",
    [GEN_RECORDS] = "records",
    [GEN_GRAPH] = "graph",
};

static const int stop_signals[] = {SIGHUP, SIGINT, SIGTERM};
static volatile sig_atomic_t stopped_by;

static void on_stop_signal(int number)
{
    stopped_by = number;
}

/* So that an interrupted run leaves no huge, hidden draft behind. */
static void catch_stop_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        if (signal(stop_signals[i], on_stop_signal) == SIG_IGN) {
            signal(stop_signals[i], SIG_IGN);
        }
    }
}

static bool check_not_stopped(const char *path, failure *why)
{
    return stopped_by == 0 || fail(why, "interrupted, so %s was not written", path);
}

static bool read_kind(const options *given, gen_kind *kind, failure *why)
{
    const char *name = tool_only_operand(given, "kind of input", why);
    if (name == NULL) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        if (strcmp(name, kind_names[i]) == 0) {
            *kind = (gen_kind)i;
            return true;
        }
    }
    return refuse(why, "\"%s\" is not one of text, distinct, records and graph", name);
}

static bool read_request(const options *given, gen_request *request, failure *why)
{
    int64_t size = -1;
    int64_t seed = 0;
    if (!read_kind(given, &request->kind, why) ||
        !options_get_int(given, "size", 0, INT64_MAX, &size, why) ||
        !options_get_int(given, "seed", 0, INT64_MAX, &seed, why)) {
        return false;
    }
    request->size = (uint64_t)size;
    request->seed = (uint64_t)seed;
    request->skew = options_get(given, "skew") != NULL;
    return size >= 0 || refuse(why, "say how much to write, as in --size 1G");
}

static bool check_output(const char *path, bool overwrite, failure *why)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        return errno == ENOENT || refuse_errno(why, "cannot write %s", path);
    }
    if (!S_ISREG(status.st_mode)) {
        return refuse(why, "%s exists and is not a plain file", path);
    }
    output_spec output = {
        .kind = OUTPUT_FILE, .path = path, .format = FORMAT_TEXT, .overwrite = true};
    return (overwrite || refuse(why, "%s exists; --overwrite replaces it", path)) &&
           paths_check(&(run_paths){.output = &output}, why) && publish_check(&output, path, why);
}

/* Fills a block with whole lines, and subtracts them from `left`, which is 0 after the last. */
static size_t fill_block(gen_lines *lines, char *block, uint64_t *left)
{
    size_t used = 0;
    while (*left > 0 && used < BLOCK_SIZE) {
        size_t size = gen_lines_next(lines, block + used);
        used += size <= *left ? size : 0;
        *left -= min_u64(size, *left);
    }
    return used;
}

static bool write_lines(const gen_request *request, int fd, const char *path, failure *why)
{
    gen_lines *lines = gen_lines_new(request, why);
    char *block = malloc(BLOCK_ROOM);
    bool ok = lines != NULL && (block != NULL || fail_memory(why));
    for (uint64_t left = request->size; ok && left > 0;) {
        ok = file_write(fd, block, fill_block(lines, block, &left), path, why) &&
             check_not_stopped(path, why);
    }
    free(block);
    free(lines);
    return ok;
}

/* Whether the file holds exactly what would be written. */
static bool is_written(const gen_request *request, const char *path)
{
    failure ignored = {0};
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    gen_lines *lines = gen_lines_new(request, &ignored);
    char *block = array_new(2, BLOCK_ROOM, &ignored);
    bool same = fd >= 0 && lines != NULL && block != NULL;
    uint64_t offset = 0;
    for (uint64_t left = request->size; same && left > 0;) {
        size_t size = fill_block(lines, block, &left);
        same = stopped_by == 0 &&
               file_read_at(fd, block + BLOCK_ROOM, size, offset, path, &ignored) &&
               memcmp(block, block + BLOCK_ROOM, size) == 0;
        offset += size;
    }
    free(block);
    free(lines);
    if (fd >= 0) {
        close(fd);
    }
    return same && offset == (uint64_t)status.st_size;
}

static bool write_file(const gen_request *request, const char *path, failure *why)
{
    file_draft draft;
    if (!file_draft_begin(&draft, path, why)) {
        why->status = MR_REFUSED;
        return false;
    }
    bool ok = write_lines(request, draft.fd, path, why) && file_draft_sync(&draft, why) &&
              check_not_stopped(path, why) && file_draft_commit(&draft, why);
    file_draft_abandon(&draft);
    return ok;
}

/* Returns the lock; or -1, once its holder has finished or where there are no locks. */
static int lock_or_wait(const char *lock_path)
{
    int fd = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        flock(fd, LOCK_SH);
        close(fd);
        return -1;
    }
    return fd;
}

/* A launcher's copies may name one file or each its own. One process keeps up with a disk, so of
 * those that name the same, one writes and the rest check its work. The lock only saves effort. */
static bool write_among_copies(const gen_request *request, const char *path, bool overwrite,
                               failure *why)
{
    const char *slash = strrchr(path, '/');
    int name = slash != NULL ? (int)(slash + 1 - path) : 0;
    char *lock_path = string_format(why, "%.*s.%s.gen-lock", name, path, path + name);
    if (lock_path == NULL) {
        return false;
    }
    int lock = lock_or_wait(lock_path);
    catch_stop_signals();
    bool ok = is_written(request, path) ||
              (check_output(path, overwrite, why) && write_file(request, path, why));
    if (lock >= 0) {
        unlink(lock_path);
        close(lock);
    }
    free(lock_path);
    return ok;
}

static bool prepare_output_folder(const char *path, failure *why)
{
    file_type type = {FORMAT_TEXT, COMPRESSION_NONE};
    if (file_type_of_path(path, &type) == SUFFIX_UNWRITABLE || type.codec != COMPRESSION_NONE ||
        !OUTPUT_FORMATS[type.format].is_text || type.format == FORMAT_JSONL) {
        return refuse(why, "-o %s: gen writes plain text, and cannot write %s files", path,
                      strrchr(path, '.'));
    }
    string_list made = {0};
    bool ok = folder_make_parents(path, &made, why);
    string_list_free(&made);
    why->status = ok ? MR_OK : MR_REFUSED;
    return ok;
}

static bool generate(const options *given, failure *why)
{
    gen_request request = {0};
    const char *path = options_get(given, "output");
    bool overwrite = options_get(given, "overwrite") != NULL;
    if (!read_request(given, &request, why)) {
        return false;
    }
    if (path == NULL || path[0] == '\0') {
        return refuse(why, "name the file to write with -o");
    }
    if (!prepare_output_folder(path, why)) {
        return false;
    }
    if (launcher_has_other_copies()) {
        return write_among_copies(&request, path, overwrite, why);
    }
    catch_stop_signals();
    return check_output(path, overwrite, why) && write_file(&request, path, why);
}

static const option_spec OPTIONS[] = {
    {"size", 0, "SIZE", "Write as many whole lines as fit in SIZE bytes"},
    {"seed", 0, "N", "The same seed gives the same file (default 0)"},
    {"skew", 0, NULL, "Let a few keys make up much of the file"},
    {"output", 'o', "FILE", "The file to write"},
    {"overwrite", 0, NULL, "Replace FILE, once the new one is whole"},
};

const tool_spec GEN_TOOL = {
    .usage = "gen text|distinct|records|graph --size SIZE [OPTION]... -o FILE",
    .summary = "Write repeatable input for benchmarks.\n"
               "  text      words whose frequencies follow Zipf's law\n"
               "  distinct  nine-letter words, drawn evenly from a quarter as many\n"
               "  records   100-byte lines with random 10-byte keys, ending in CR LF\n"
               "  graph     FROM TO edges between numbered nodes",
    .examples = "  millrace gen text --size 1G -o words.txt\n"
                "  millrace gen records --size 10G --seed 7 -o records.dat\n",
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .run = generate,
};
