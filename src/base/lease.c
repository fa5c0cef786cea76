#include "base/lease.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"

enum {
    LEASE_VERSION = 1,
    NAME_SIZE = 256,
    TAKE_ATTEMPTS = 20
};

static const double poll_seconds = 0.1;
/* Holders refresh every second, so this is long enough to see one whose clock is wrong. */
static const double inspection_seconds = 4;

struct lease {
    char *folder;
    char *path;
    uint64_t generation;
    int fd;
};

/* `machine` tells where a pid means the same process: one boot, one pid namespace. */
typedef struct node_identity {
    char host[NAME_SIZE];
    char machine[NAME_SIZE];
} node_identity;

static node_identity this_node(void)
{
    node_identity here = {0};
    if (gethostname(here.host, sizeof here.host - 1) != 0) {
        here.host[0] = '\0';
    }
    char boot[64];
    file_peek_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    struct stat space;
    uintmax_t space_id = stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0;
    snprintf(here.machine, sizeof here.machine, "%.*s/%ju", (int)strcspn(boot, "\n"), boot,
             space_id);
    return here;
}

static bool process_is_gone(pid_t pid)
{
    if (kill(pid, 0) != 0 && errno == ESRCH) {
        return true;
    }
    char path[64];
    char status[512];
    snprintf(path, sizeof path, "/proc/%ld/stat", (long)pid);
    const char *name_end = strrchr(file_peek_text(path, status, sizeof status), ')');
    return name_end != NULL && strncmp(name_end, ") Z", 3) == 0;
}

/* 0 for any other name. */
static uint64_t generation_in(const char *name)
{
    static const char prefix[] = "lease.";
    if (strncmp(name, prefix, sizeof prefix - 1) != 0) {
        return 0;
    }
    const char *digits = name + sizeof prefix - 1;
    size_t count = strspn(digits, "0123456789");
    return digits[0] != '0' && digits[count] == '\0' && count < 19 ? strtoull(digits, NULL, 10) : 0;
}

bool lease_is_file_name(const char *name)
{
    return generation_in(name) > 0;
}

static char *path_of(const char *folder, uint64_t generation, failure *why)
{
    return string_format(why, "%s/lease.%" PRIu64, folder, generation);
}

static bool find_newest(const char *folder, uint64_t *newest, failure *why)
{
    string_list names = {0};
    bool ok = folder_list(folder, &names, why);
    *newest = 0;
    for (size_t i = 0; i < names.count; i++) {
        *newest = max_u64(*newest, generation_in(names.items[i]));
    }
    string_list_free(&names);
    return ok;
}

/* What one read of a lease's file shows. */
typedef struct snapshot {
    bool is_vacant;
    struct timespec touched;
    char holder[NAME_SIZE + 32]; /* "" while the record is being written */
} snapshot;

static bool read_holder(json_t *record, const char *folder, snapshot *seen, failure *why)
{
    if (json_integer_value(json_object_get(record, "format_version")) > LEASE_VERSION) {
        return refuse(why, "%s belongs to a newer version of Millrace", folder);
    }
    const char *host = NULL;
    const char *machine = NULL;
    int pid = 0;
    seen->is_vacant = json_is_true(json_object_get(record, "released"));
    if (json_unpack(record, "{s:s, s:s, s:i}", "host", &host, "machine", &machine, "pid", &pid) ==
        0) {
        node_identity here = this_node();
        seen->is_vacant |= strcmp(host, here.host) == 0 && strcmp(machine, here.machine) == 0 &&
                           pid > 0 && process_is_gone(pid);
        snprintf(seen->holder, sizeof seen->holder, "process %d on %s", pid, host);
    }
    return true;
}

static bool take_snapshot(const char *folder, uint64_t generation, snapshot *seen, failure *why)
{
    *seen = (snapshot){0};
    char *path = path_of(folder, generation, why);
    if (path == NULL) {
        return false;
    }
    /* Opening makes NFS fetch the file's times afresh. If it has gone, a newer one will show. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    bool ok = false;
    if (fd < 0 || fstat(fd, &status) != 0) {
        ok = seen->is_vacant = errno == ENOENT || fail_errno(why, "cannot read %s", path);
    } else {
        json_t *record = json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL);
        seen->touched = status.st_mtim;
        ok = read_holder(record, folder, seen, why);
        json_decref(record);
    }
    if (fd >= 0) {
        close(fd);
    }
    free(path);
    return ok;
}

/* Time is counted in polls, so that a file system that stalls for the holder too adds none. */
static bool check_vacant(const char *folder, uint64_t generation, double seconds, failure *why)
{
    snapshot first;
    if (!take_snapshot(folder, generation, &first, why)) {
        return false;
    }
    snapshot seen = first;
    for (long polls = (long)(seconds / poll_seconds); !seen.is_vacant && polls > 0; polls--) {
        clock_sleep(poll_seconds);
        if (!take_snapshot(folder, generation, &seen, why)) {
            return false;
        }
        if (!seen.is_vacant && (seen.touched.tv_sec != first.touched.tv_sec ||
                                seen.touched.tv_nsec != first.touched.tv_nsec ||
                                strcmp(seen.holder, first.holder) != 0)) {
            return refuse(why, "%s is in use by %s", folder,
                          seen.holder[0] != '\0' ? seen.holder : "another job");
        }
    }
    return true;
}

lease_state lease_inspect(const char *folder, double stale_seconds)
{
    failure ignored = {0};
    uint64_t newest = 0;
    snapshot seen;
    if (!find_newest(folder, &newest, &ignored)) {
        return LEASE_HELD;
    }
    if (newest == 0) {
        clock_sleep(5 * poll_seconds); /* whoever made the folder may be about to take it */
        return find_newest(folder, &newest, &ignored) && newest == 0 ? LEASE_NONE : LEASE_HELD;
    }
    bool lapsed = take_snapshot(folder, newest, &seen, &ignored) &&
                  (seen.is_vacant || (difftime(time(NULL), seen.touched.tv_sec) > stale_seconds &&
                                      check_vacant(folder, newest, inspection_seconds, &ignored)));
    return lapsed ? LEASE_LAPSED : LEASE_HELD;
}

/* In place, so that releasing works on a full disk: "true" is no longer than "false". */
static bool write_record(const lease *held, bool released, failure *why)
{
    node_identity here = this_node();
    json_t *record = json_pack("{s:i, s:o, s:s, s:i, s:b}", "format_version", LEASE_VERSION, "host",
                               json_from_text(here.host), "machine", here.machine, "pid",
                               (int)getpid(), "released", released);
    char *text = json_dumps(record, 0);
    char *line = text != NULL ? string_format(why, "%s%s\n", text, released ? " " : "") : NULL;
    bool ok = line != NULL ? file_write_at(held->fd, line, strlen(line), 0, held->path, why)
                           : fail_memory(why);
    free(line);
    free(text);
    json_decref(record);
    return ok;
}

/* False without a failure where another process was quicker. */
static bool try_take(lease *held, double stale_seconds, failure *why)
{
    uint64_t newest = 0;
    if (!find_newest(held->folder, &newest, why) ||
        (newest > 0 && !check_vacant(held->folder, newest, stale_seconds, why))) {
        return false;
    }
    held->generation = newest + 1;
    free(held->path);
    held->path = path_of(held->folder, held->generation, why);
    if (held->path == NULL) {
        return false;
    }
    held->fd = open(held->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (held->fd < 0) {
        return errno != EEXIST && fail_errno(why, "cannot write %s", held->path);
    }
    /* The name may have been free only because a later owner had already cleared it away. */
    if (!write_record(held, false, why) || !find_newest(held->folder, &newest, why) ||
        newest != held->generation) {
        close(held->fd);
        unlink(held->path);
        held->fd = -1;
        return false;
    }
    char *previous = path_of(held->folder, held->generation - 1, &(failure){0});
    if (previous != NULL) {
        unlink(previous);
    }
    free(previous);
    return true;
}

lease *lease_take(const char *folder, double stale_seconds, failure *why)
{
    lease *held = array_new(1, sizeof *held, why);
    if (held == NULL) {
        return NULL;
    }
    held->fd = -1;
    held->folder = string_copy(folder, why);
    failure cause = {0};
    for (int i = 0; held->folder != NULL && i < TAKE_ATTEMPTS && !failure_is_set(&cause); i++) {
        if (try_take(held, stale_seconds, &cause)) {
            return held;
        }
        clock_sleep(failure_is_set(&cause) ? 0 : 0.01); /* lets the winner write its name */
    }
    refuse(&cause, "%s is being taken by another job", folder);
    fail_as(why, &cause);
    lease_release(held);
    return NULL;
}

uint64_t lease_generation(const lease *held)
{
    return held->generation;
}

bool lease_refresh(lease *held, failure *why)
{
    char *next = path_of(held->folder, held->generation + 1, why);
    if (next == NULL) {
        return false;
    }
    /* Touching comes first: a later contender then backs off, and an earlier one is seen. */
    int error = futimens(held->fd, NULL) == 0 ? 0 : errno;
    bool lost = access(next, F_OK) == 0 || (access(held->path, F_OK) != 0 && errno == ENOENT);
    free(next);
    if (lost) {
        return fail(why, "%s was taken over by another job, or removed", held->folder);
    }
    errno = error;
    return error == 0 || fail_errno(why, "cannot refresh %s", held->path);
}

void lease_release(lease *held)
{
    if (held == NULL) {
        return;
    }
    if (held->fd >= 0) {
        failure ignored = {0}; /* at worst, the lease goes stale */
        write_record(held, true, &ignored);
        close(held->fd);
    }
    free(held->path);
    free(held->folder);
    free(held);
}
