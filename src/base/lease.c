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

/* A file without a record is being written, or its writer died: after this long, the latter. */
static const double unwritten_seconds = 10;

struct lease {
    char *folder;
    char *path;
    uint64_t generation;
    int fd;
};

/* `machine` tells where a pid means the same process: one boot, one pid namespace. */
typedef struct place {
    char host[NAME_SIZE];
    char machine[NAME_SIZE];
} place;

static void read_start_of(const char *path, char *text, size_t size)
{
    failure ignored = {0};
    text[file_peek(path, text, size - 1, &ignored).size] = '\0';
}

static place this_place(void)
{
    place here = {0};
    if (gethostname(here.host, sizeof here.host - 1) != 0) {
        here.host[0] = '\0';
    }
    char boot[64];
    read_start_of("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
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
    read_start_of(path, status, sizeof status);
    const char *name_end = strrchr(status, ')');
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

static bool check_holder(json_t *record, const char *folder, double age, double stale_seconds,
                         failure *why)
{
    json_int_t version = json_integer_value(json_object_get(record, "format_version"));
    if (version > LEASE_VERSION) {
        return refuse(why, "%s belongs to a newer version of Millrace", folder);
    }
    if (age > stale_seconds || json_is_true(json_object_get(record, "released"))) {
        return true;
    }
    const char *host = NULL;
    const char *machine = NULL;
    int pid = 0;
    if (json_unpack(record, "{s:s, s:s, s:i}", "host", &host, "machine", &machine, "pid", &pid) !=
        0) {
        return age > unwritten_seconds || refuse(why, "%s is being taken by another job", folder);
    }
    place here = this_place();
    if (strcmp(host, here.host) == 0 && strcmp(machine, here.machine) == 0 && pid > 0 &&
        process_is_gone(pid)) {
        return true;
    }
    return refuse(why,
                  "%s is in use by process %d on %s, last seen %.0f s ago (it counts as gone "
                  "after %.0f s)",
                  folder, pid, host, age > 0 ? age : 0, stale_seconds);
}

static bool check_vacant(const char *folder, uint64_t generation, double stale_seconds,
                         failure *why)
{
    char *path = path_of(folder, generation, why);
    if (path == NULL) {
        return false;
    }
    /* Opening makes NFS fetch the file's times afresh. If it has gone, a newer one will show. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    bool ok = false;
    if (fd < 0 || fstat(fd, &status) != 0) {
        ok = errno == ENOENT || fail_errno(why, "cannot read %s", path);
    } else {
        json_t *record = json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL);
        ok =
            check_holder(record, folder, difftime(time(NULL), status.st_mtime), stale_seconds, why);
        json_decref(record);
    }
    if (fd >= 0) {
        close(fd);
    }
    free(path);
    return ok;
}

lease_state lease_inspect(const char *folder, double stale_seconds)
{
    failure ignored = {0};
    uint64_t newest = 0;
    if (!find_newest(folder, &newest, &ignored)) {
        return LEASE_HELD;
    }
    if (newest == 0) {
        return LEASE_NONE;
    }
    return check_vacant(folder, newest, stale_seconds, &ignored) ? LEASE_LAPSED : LEASE_HELD;
}

/* In place, so that releasing works on a full disk: "true" is no longer than "false". */
static bool write_record(const lease *held, bool released, failure *why)
{
    place here = this_place();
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

static void give_up(lease *held)
{
    if (held->fd >= 0) {
        close(held->fd);
        unlink(held->path);
        held->fd = -1;
    }
}

static void remove_previous(const lease *held)
{
    failure ignored = {0};
    char *path = path_of(held->folder, held->generation - 1, &ignored);
    if (path != NULL) {
        unlink(path);
    }
    free(path);
}

/* False without a failure where a rival was quicker. */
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
    held->fd = open(held->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (held->fd < 0) {
        return errno != EEXIST && fail_errno(why, "cannot write %s", held->path);
    }
    /* The name may have been free only because a later owner had already cleared it away. */
    if (!write_record(held, false, why) || !find_newest(held->folder, &newest, why) ||
        newest != held->generation) {
        give_up(held);
        return false;
    }
    remove_previous(held);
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
        clock_sleep(failure_is_set(&cause) ? 0 : 0.01); /* lets the rival write its name */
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
    /* Touching comes first: a rival that looks later stays away, and an earlier one is seen. */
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
