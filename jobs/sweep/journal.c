#include "sweep/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "command/command.h"

#define SUFFIX ".jsonl"
#define STOPPED_PREFIX "failed"
/* A power cut loses at most this much of a rank's work, and quick points need not wait for a disk.
 */
#define SYNC_SECONDS 1.0

static int create_file(const char *folder, const char *prefix, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s-XXXXXX" SUFFIX, folder, prefix);
    int fd = mkostemps(path, strlen(SUFFIX), O_APPEND | O_CLOEXEC);
    int parent = fd >= 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (parent >= 0) {
        fsync(parent); /* some file systems have no need of it, and refuse */
        close(parent);
    }
    return fd;
}

static bool write_all(int fd, mr_bytes bytes)
{
    while (bytes.size > 0) {
        ssize_t size = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (size < 0) {
            return false;
        }
        bytes = mr_bytes_of(bytes.data + size, bytes.size - (size_t)size);
    }
    return true;
}

/* The file is closed each time, which is when NFS shows it to other nodes. */
void journal_append(mr_task *task, journal_writer *journal, const char *version, mr_bytes line,
                    bool stops)
{
    const char *folder = mr_farm_folder(task);
    int fd = stops || *journal->path == '\0'
                 ? create_file(folder, stops ? STOPPED_PREFIX : version, journal->path)
                 : open(journal->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    double now = command_clock();
    bool syncs = now - journal->synced_at >= SYNC_SECONDS;
    int error = fd >= 0 && write_all(fd, line) && (!syncs || fdatasync(fd) == 0) ? 0 : errno;
    if (fd >= 0 && close(fd) != 0 && error == 0) {
        error = errno;
    }
    journal->synced_at = syncs ? now : journal->synced_at;
    if (error != 0) {
        mr_fail(task, "cannot write in %s: %s", folder, strerror(error));
    }
    if (error != 0 || stops) {
        *journal->path = '\0';
    }
}

static bool read_file(mr_task *task, const char *path, bool is_current, bool tidies,
                      journal_visitor *visit, void *context)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size = 0;
    off_t whole = 0;
    while (!mr_should_stop(task) && (size = getline(&line, &capacity, file)) > 0 &&
           line[size - 1] == '\n') {
        visit(context, mr_bytes_of(line, (size_t)size), is_current);
        whole += size;
    }
    bool ok = mr_should_stop(task) ||
              (feof(file) && !ferror(file) && (size <= 0 || !tidies || truncate(path, whole) == 0));
    int error = errno;
    free(line);
    fclose(file);
    errno = error;
    return ok;
}

static int is_journal(const struct dirent *entry)
{
    const char *suffix = strchr(entry->d_name, '.');
    return suffix != NULL && strcmp(suffix, SUFFIX) == 0;
}

void journal_read(mr_task *task, const char *version, bool tidies, journal_visitor *visit,
                  void *context)
{
    const char *folder = mr_farm_folder(task);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_journal, alphasort);
    if (count < 0) {
        mr_fail(task, "cannot list %s: %s", folder, strerror(errno));
    }
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, name);
        if (strncmp(name, STOPPED_PREFIX, strlen(STOPPED_PREFIX)) == 0) {
            unlink(path);
        } else if (!read_file(task, path, strncmp(name, version, strlen(version)) == 0, tidies,
                              visit, context)) {
            mr_fail(task, "cannot read %s: %s", path, strerror(errno));
        }
        free(entries[i]);
    }
    free(entries);
}
