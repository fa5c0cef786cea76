#include "front/streams.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/file_alias.h"
#include "base/hash.h"
#include "base/notes.h"
#include "base/quantity.h"
#include "supervisor/front_link.h"

#define LIST_NAME "streams"

enum {
    BLOCK_SIZE = 256 * KIB
};

static const char *const REPORTS[] = {"stats", "report"};

/* The descriptor that a name stands for, or -1. */
static int descriptor_of(const char *name)
{
    static const char *const FOLDERS[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        int64_t number = 0;
        if (strncmp(name, FOLDERS[i], strlen(FOLDERS[i])) == 0 &&
            quantity_parse_int(name + strlen(FOLDERS[i]), &number) && number <= INT_MAX) {
            return (int)number;
        }
    }
    return strcmp(name, "/dev/stdin") == 0 || strcmp(name, "-") == 0 ? STDIN_FILENO : -1;
}

static bool is_readable_descriptor(const char *name)
{
    int flags = fcntl(descriptor_of(name), F_GETFL);
    return flags >= 0 && (flags & O_ACCMODE) != O_WRONLY;
}

static bool is_stream(const char *name)
{
    struct stat status;
    if (strcmp(name, "-") == 0) {
        return lstat(name, &status) != 0;
    }
    return is_readable_descriptor(name) || (stat(name, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool add_name(string_list *names, const char *name, failure *why)
{
    for (size_t i = 0; descriptor_of(name) >= 0 && i < names->count; i++) {
        if (descriptor_of(names->items[i]) == descriptor_of(name) &&
            strcmp(names->items[i], name) != 0) {
            return refuse(why, "%s and %s are one stream, which can be read only once",
                          names->items[i], name);
        }
    }
    return string_list_contains(names, name) || string_list_add(names, name, why);
}

bool streams_among_inputs(const string_list *inputs, string_list *names, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < inputs->count; i++) {
        ok = !is_stream(inputs->items[i]) || add_name(names, inputs->items[i], why);
    }
    return ok;
}

static bool names_a_file(const option *item)
{
    static const char *const PLACEHOLDERS[] = {"FILE", "LIST", "TABLE"};
    for (size_t i = 0; item->spec.placeholder != NULL && i < COUNT_OF(PLACEHOLDERS); i++) {
        if (strcmp(item->spec.placeholder, PLACEHOLDERS[i]) == 0) {
            return strcmp(item->spec.name, "stats") != 0 && strcmp(item->spec.name, "report") != 0;
        }
    }
    return false;
}

bool streams_among_options(const options *given, string_list *names, failure *why)
{
    bool ok = true;
    for (const option *item = given->items; item < given->items + given->count; item++) {
        for (size_t i = 0; ok && names_a_file(item) && i < item->values.count; i++) {
            const char *name = item->values.items[i];
            bool is_dash = strcmp(name, "-") == 0;
            /* Another option's "-" or named pipe may be meant for writing. */
            if (strcmp(item->spec.name, "files-from") == 0
                    ? is_dash || is_stream(name)
                    : !is_dash && is_readable_descriptor(name)) {
                ok = add_name(names, is_dash ? "/dev/stdin" : name, why);
            }
        }
    }
    return ok;
}

static char *copy_path(const char *folder, size_t index, failure *why)
{
    return string_format(why, "%s/stream-%zu", folder, index);
}

typedef struct copy {
    const char *name;
    char *path;
    int fd;
    checksum *sum;
} copy;

static bool begin_copy(copy *self, struct pollfd *source, failure *why)
{
    int inherited = descriptor_of(self->name);
    source->events = POLLIN;
    source->fd = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                                : open(self->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (source->fd < 0) {
        return refuse_errno(why, "cannot read %s", self->name);
    }
    self->fd = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (self->fd >= 0 || fail_errno(why, "cannot copy %s to %s", self->name, self->path)) &&
           (self->sum = checksum_new(why)) != NULL;
}

/* A checkpoint knows an input by its size and time, so the copy's time stands for its contents. */
static bool end_copy(copy *self, failure *why)
{
    uint64_t sum = checksum_value(self->sum);
    struct timespec time = {(time_t)(1 + (sum >> 34)), (long)(sum % 1000000000)};
    bool ok = close(self->fd) == 0 &&
              utimensat(AT_FDCWD, self->path, (struct timespec[]){time, time}, 0) == 0;
    self->fd = -1;
    return ok || fail_errno(why, "cannot copy %s to %s", self->name, self->path);
}

static bool copy_block(copy *self, struct pollfd *source, char *block, failure *why)
{
    ssize_t size = read(source->fd, block, BLOCK_SIZE);
    if (size < 0) {
        return errno == EAGAIN || errno == EINTR || refuse_errno(why, "cannot read %s", self->name);
    }
    if (size == 0) {
        close(source->fd);
        source->fd = -1;
        return end_copy(self, why);
    }
    checksum_add(self->sum, block, (size_t)size);
    return file_write(self->fd, block, (size_t)size, self->path, why) ||
           fail_within(why, "copying %s (--scratch chooses the folder on one node)", self->name);
}

/* All at once, since one writer may feed several. */
static bool copy_all(copy *copies, struct pollfd *sources, size_t count, const interrupt *stop,
                     failure *why)
{
    char *block = array_new(BLOCK_SIZE, 1, why);
    bool ok = block != NULL;
    for (size_t left = count; ok && left > 0;) {
        bool is_ready = poll(sources, count, 200) > 0;
        ok = interrupt_check(stop, why);
        for (size_t i = 0; ok && is_ready && i < count; i++) {
            if (sources[i].revents != 0) {
                ok = copy_block(&copies[i], &sources[i], block, why);
                left -= sources[i].fd < 0;
            }
        }
    }
    free(block);
    return ok;
}

static bool save_names(const string_list *names, const char *folder, failure *why)
{
    buffer list = {0};
    for (size_t i = 0; i < names->count; i++) {
        buffer_put_string(&list, names->items[i]);
    }
    char *path = path_within(folder, LIST_NAME, why);
    bool ok = path != NULL && buffer_check(&list, why) &&
              file_replace(path, buffer_bytes(&list), false, why);
    free(path);
    buffer_free(&list);
    return ok;
}

bool streams_copy(const string_list *names, const char *folder, const interrupt *stop, failure *why)
{
    copy *copies = array_new(names->count, sizeof *copies, why);
    struct pollfd *sources = array_new(names->count, sizeof *sources, why);
    bool ok = copies != NULL && sources != NULL;
    size_t begun = 0;
    for (; ok && begun < names->count; begun++) {
        copies[begun] = (copy){names->items[begun], copy_path(folder, begun, why), -1, NULL};
        sources[begun].fd = -1;
        ok = copies[begun].path != NULL && begin_copy(&copies[begun], &sources[begun], why);
    }
    ok = ok && (begun == 0 ||
                (copy_all(copies, sources, begun, stop, why) && save_names(names, folder, why)));
    for (size_t i = 0; i < begun; i++) {
        file_close(&sources[i].fd);
        file_close(&copies[i].fd);
        checksum_free(copies[i].sum);
        free(copies[i].path);
    }
    free(copies);
    free(sources);
    return ok;
}

/* The descriptor that a --stats or --report names, if only this process has it; or -1. */
static int report_descriptor(const options *given, const char *name)
{
    const char *path = options_get(given, name);
    int fd = path != NULL ? descriptor_of(path) : -1;
    return fd > STDERR_FILENO ? fd : -1;
}

static bool add_alias(const char *name, char *location, failure *why)
{
    bool ok = location != NULL && file_alias_add(name, location, why);
    free(location);
    return ok;
}

bool streams_adopt(const options *given, const char *folder, failure *why)
{
    buffer list = {0};
    char *path = path_within(folder, LIST_NAME, why);
    bool ok = path != NULL && (access(path, F_OK) != 0 || file_load(path, &list, why));
    cursor in = cursor_over(buffer_bytes(&list));
    for (size_t i = 0; ok && in.rest.size > 0 && !in.failed; i++) {
        ok = add_alias(cursor_string(&in), copy_path(folder, i, why), why);
    }
    for (size_t i = 0; ok && front_link_exists() && i < COUNT_OF(REPORTS); i++) {
        ok = report_descriptor(given, REPORTS[i]) < 0 ||
             add_alias(options_get(given, REPORTS[i]), path_within(folder, REPORTS[i], why), why);
    }
    buffer_free(&list);
    free(path);
    return ok;
}

void streams_deliver_reports(const options *given, const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(REPORTS); i++) {
        failure why = {0};
        int fd = report_descriptor(given, REPORTS[i]);
        char *path = fd >= 0 ? path_within(folder, REPORTS[i], &why) : NULL;
        if (path != NULL && !streams_print(path, fd, options_get(given, REPORTS[i]), NULL, &why)) {
            say("warning: %s", why.message);
        }
        free(path);
    }
}

bool streams_print(const char *path, int fd, const char *name, const interrupt *stop, failure *why)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0) {
        return errno == ENOENT || fail_errno(why, "cannot read %s", path);
    }
    char block[BLOCK_SIZE];
    ssize_t size = 0;
    while ((size = TEMP_FAILURE_RETRY(read(from, block, sizeof block))) > 0 &&
           file_print(fd, mr_bytes_of(block, (size_t)size), name, stop, why)) {
    }
    if (size < 0) {
        fail_errno(why, "cannot read %s", path);
    }
    close(from);
    return !failure_is_set(why);
}
