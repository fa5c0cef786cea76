#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/permissions.h"

bool file_write(int fd, const void *data, size_t size, const char *path, failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = write(fd, (const char *)data + done, size - done);
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot write %s", path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool file_write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path,
                   failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot write %s", path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool file_read_at(int fd, void *data, size_t size, uint64_t offset, const char *path, failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (moved == 0) {
            return fail(why, "cannot read %s: it ends too early", path);
        }
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot read %s", path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

mr_bytes file_peek(const char *path, char *start, size_t size, failure *why)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return mr_bytes_of(start, 0);
    }
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t moved = fd >= 0 ? read(fd, start, size) : -1;
    if (moved < 0) {
        fail_errno(why, "cannot read %s", path);
    }
    if (fd >= 0) {
        close(fd);
    }
    return mr_bytes_of(start, moved > 0 ? (size_t)moved : 0);
}

static bool load_rest(int fd, const char *path, buffer *contents, failure *why)
{
    enum {
        STEP = 64 * 1024
    };
    for (;;) {
        char *room = buffer_reserve(contents, STEP);
        if (room == NULL) {
            return fail_memory(why);
        }
        ssize_t moved = read(fd, room, STEP);
        if (moved == 0) {
            return true;
        }
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot read %s", path);
        }
        contents->size += moved > 0 ? (size_t)moved : 0;
    }
}

bool file_load(const char *path, buffer *contents, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", path);
    }
    bool ok = load_rest(fd, path, contents, why);
    close(fd);
    return ok;
}

/* A name too long to take a suffix gives way to its hash. */
static char *hidden_path(const char *path, failure *why)
{
    enum {
        LONGEST_NAME = 200
    };
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, hash_bytes(mr_string(name), 0));
    return string_format(why, "%.*s.%s.%ld.tmp", (int)(name - path), path,
                         strlen(name) <= LONGEST_NAME ? name : digits, (long)getpid());
}

static bool begin_draft(file_draft *draft, const char *path, mode_t mode, failure *why)
{
    *draft = (file_draft){.path = path, .fd = -1};
    char *hidden = hidden_path(path, why);
    if (hidden == NULL) {
        return false;
    }
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    draft->fd = open(hidden, flags, mode);
    if (draft->fd < 0 && errno == EEXIST && unlink(hidden) == 0) {
        draft->fd = open(hidden, flags, mode);
    }
    if (draft->fd < 0) {
        fail_errno(why, "cannot write %s", path);
        free(hidden);
        return false;
    }
    draft->hidden = hidden;
    return true;
}

bool file_draft_begin(file_draft *draft, const char *path, failure *why)
{
    bool replaces = access(path, F_OK) == 0;
    bool ok = begin_draft(draft, path, replaces ? 0600 : 0666, why);
    if (ok && replaces) {
        permissions_copy(path, draft->hidden);
    }
    return ok;
}

bool file_draft_begin_private(file_draft *draft, const char *path, failure *why)
{
    return begin_draft(draft, path, 0600, why);
}

bool file_draft_sync(file_draft *draft, failure *why)
{
    draft->synced = fsync(draft->fd) == 0;
    return draft->synced || fail_errno(why, "cannot sync %s", draft->path);
}

bool file_draft_commit(file_draft *draft, failure *why)
{
    bool ok = (close(draft->fd) == 0 && rename(draft->hidden, draft->path) == 0) ||
              fail_errno(why, "cannot write %s", draft->path);
    if (!ok) {
        unlink(draft->hidden);
    }
    free(draft->hidden);
    draft->hidden = NULL;
    return ok && (!draft->synced || file_sync_parent(draft->path, why));
}

void file_draft_abandon(file_draft *draft)
{
    if (draft->hidden != NULL) {
        close(draft->fd);
        unlink(draft->hidden);
        free(draft->hidden);
        draft->hidden = NULL;
    }
}

static bool finish_draft(file_draft *draft, mr_bytes contents, bool durable, failure *why)
{
    bool ok = file_write(draft->fd, contents.data, contents.size, draft->path, why) &&
              (!durable || file_draft_sync(draft, why)) && file_draft_commit(draft, why);
    file_draft_abandon(draft);
    return ok;
}

bool file_replace(const char *path, mr_bytes contents, bool durable, failure *why)
{
    file_draft draft;
    return file_draft_begin(&draft, path, why) && finish_draft(&draft, contents, durable, why);
}

bool file_replace_private(const char *path, mr_bytes contents, failure *why)
{
    file_draft draft;
    return file_draft_begin_private(&draft, path, why) && finish_draft(&draft, contents, true, why);
}

int file_open_nameless(const char *folder)
{
#ifdef O_TMPFILE
    int nameless = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (nameless >= 0) {
        return nameless;
    }
#endif
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s/.millrace-XXXXXX", folder) >= sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

void file_discard(int fd, uint64_t offset, uint64_t size)
{
#ifdef FALLOC_FL_PUNCH_HOLE
    /* Failing only costs space until the file is closed. */
    (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
#else
    (void)fd, (void)offset, (void)size;
#endif
}

bool file_sync(const char *path, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot open %s", path);
    }
    /* Some network file systems have no way to sync a folder, and say EINVAL. */
    bool ok = fsync(fd) == 0 || errno == EINVAL || fail_errno(why, "cannot sync %s", path);
    close(fd);
    return ok;
}

static bool sync_file_system(const char *path, failure *why)
{
#ifdef __linux__
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && syncfs(fd) == 0) || fail_errno(why, "cannot sync %s", path);
    if (fd >= 0) {
        close(fd);
    }
    return ok;
#else
    (void)path, (void)why;
    sync();
    return true;
#endif
}

bool file_sync_parent(const char *path, failure *why)
{
    char *parent = path_parent(path, why);
    if (parent == NULL) {
        return false;
    }
    /* A folder that may be entered but not listed, as a shared one often is, cannot be opened. */
    bool is_closed = faccessat(AT_FDCWD, parent, R_OK, AT_EACCESS) != 0 && errno == EACCES;
    bool ok = is_closed ? sync_file_system(path, why) : file_sync(parent, why);
    free(parent);
    return ok;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat one;
    struct stat two;
    return other != NULL && stat(path, &one) == 0 && stat(other, &two) == 0 &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

bool file_is_inside(const char *path, const char *other)
{
    struct stat status;
    if (stat(other, &status) != 0) {
        return false;
    }
    char real_path[PATH_MAX];
    char real_other[PATH_MAX];
    return file_is_same(path, other) ||
           (S_ISDIR(status.st_mode) && realpath(path, real_path) != NULL &&
            realpath(other, real_other) != NULL && path_is_within(real_path, real_other));
}

int file_standard_stream(const char *path)
{
    struct stat named;
    if (lstat(path, &named) != 0 || S_ISREG(named.st_mode) || stat(path, &named) != 0) {
        return -1;
    }
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat held;
        if (fstat(fd, &held) == 0 && held.st_dev == named.st_dev && held.st_ino == named.st_ino) {
            return fd;
        }
    }
    return -1;
}

bool file_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || file_standard_stream(path) >= 0);
}

bool folder_list(const char *path, string_list *names, failure *why)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return fail_errno(why, "cannot list %s", path);
    }
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (entry == NULL) {
            ok = errno == 0 || fail_errno(why, "cannot list %s", path);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            ok = string_list_add(names, entry->d_name, why);
        }
    }
    closedir(folder);
    return ok;
}

static bool make_folder(const char *path, mode_t mode, failure *why)
{
    if (mkdir(path, mode) == 0) {
        return true;
    }
    int cause = errno;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        return true;
    }
    errno = cause;
    return fail_errno(why, "cannot make the folder %s", path);
}

bool folder_make(const char *path, failure *why)
{
    return make_folder(path, 0777, why);
}

bool folder_make_private(const char *path, failure *why)
{
    return make_folder(path, 0700, why);
}

bool folder_make_parents(const char *path, string_list *made, failure *why)
{
    char *parent = path_parent(path, why);
    bool ok = parent != NULL;
    if (ok && strcmp(parent, path) != 0 && access(parent, F_OK) != 0 && errno == ENOENT) {
        ok = folder_make_parents(parent, made, why) && folder_make(parent, why) &&
             string_list_add(made, parent, why) && file_sync_parent(parent, why);
    }
    free(parent);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool file_remove_tree(const char *path, failure *why)
{
    enum {
        OPEN_FOLDERS = 16
    };
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           fail_errno(why, "cannot remove %s", path);
}

char *path_parent(const char *path, failure *why)
{
    char *copy = string_copy(path, why);
    char *parent = copy != NULL ? string_copy(dirname(copy), why) : NULL;
    free(copy);
    return parent;
}

char *path_within(const char *folder, const char *name, failure *why)
{
    return string_format(why, "%s%s%s", folder, string_ends_with(folder, "/") ? "" : "/", name);
}

char *path_resolve(const char *path, failure *why)
{
    char *resolved = realpath(path, NULL);
    if (resolved != NULL) {
        return resolved;
    }
    if (errno != ENOENT || strcmp(path, ".") == 0) {
        refuse_errno(why, "cannot use %s", path);
        return NULL;
    }
    char *copy = string_copy(path, why);
    char *parent = copy != NULL ? path_parent(path, why) : NULL;
    char *base = parent != NULL ? path_resolve(parent, why) : NULL;
    if (base != NULL) {
        const char *name = basename(copy);
        resolved = strcmp(name, "..") == 0  ? path_parent(base, why)
                   : strcmp(name, ".") == 0 ? string_copy(base, why)
                                            : path_within(base, name, why);
    }
    free(base);
    free(parent);
    free(copy);
    /* After "missing/..", the rest may exist again. */
    char *real = resolved != NULL ? realpath(resolved, NULL) : NULL;
    if (real == NULL) {
        return resolved;
    }
    free(resolved);
    return real;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '\0' || path[size] == '/');
}
