/* File calls that finish what they start, and name the path when they cannot. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"
#include "base/interrupt.h"
#include "base/string_list.h"

/* `path` is only for the message in these three. Reading past the end is a failure. */
bool file_write(int fd, const void *data, size_t size, const char *path, failure *why);
bool file_write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path,
                   failure *why);
bool file_read_at(int fd, void *data, size_t size, uint64_t offset, const char *path, failure *why);

/* For an inherited stream, which may be a pipe or non-blocking. False without a failure once the
 * reader has left. `stop` may be NULL. */
bool file_print(int fd, mr_bytes bytes, const char *name, const interrupt *stop, failure *why);

/* Closes it unless it is -1, and sets it to that. */
void file_close(int *fd);

/* Keeps a closed standard stream's number from the next file opened, which would get the stream's
 * output. Using the stream still fails. */
void file_reserve_standard_streams(void);

/* Up to `size` bytes from the start of a regular file; of anything else, and on failure, none. */
mr_bytes file_peek(const char *path, char *start, size_t size, failure *why);

/* The same as a string, which is empty on failure. Returns `text`. */
char *file_peek_text(const char *path, char *text, size_t size);

/* Appends all of a file to `contents`. */
bool file_load(const char *path, buffer *contents, failure *why);

/* A file that takes its name only once it is whole. Until then it is ".NAME.PID.tmp" beside it:
 * hidden, so that a job reading the folder passes over it. */
typedef struct file_draft {
    const char *path; /* borrowed */
    char *hidden;     /* NULL unless the draft is open */
    int fd;
    bool synced;
} file_draft;

/* The draft gets the permissions of the file that it replaces; a private one, the owner's alone. */
bool file_draft_begin(file_draft *draft, const char *path, failure *why);
bool file_draft_begin_private(file_draft *draft, const char *path, failure *why);
bool file_draft_sync(file_draft *draft, failure *why);

/* Closes and renames it: durably, if it was synced. On failure the draft is removed. */
bool file_draft_commit(file_draft *draft, failure *why);

/* Removes it, unless it was committed or never begun. */
void file_draft_abandon(file_draft *draft);

/* Gives `path` these contents through a draft. */
bool file_replace(const char *path, mr_bytes contents, bool durable, failure *why);

/* The same, durably and for the owner alone. */
bool file_replace_private(const char *path, mr_bytes contents, failure *why);

/* A file in `folder` that has no name, and so cannot outlive its process; or -1, with errno set. */
int file_open_nameless(const char *folder);

/* Gives a stretch back to the file system, where that can be done. */
void file_discard(int fd, uint64_t offset, uint64_t size);

/* Makes a file's contents, or a folder's entries, durable. */
bool file_sync(const char *path, failure *why);

/* Makes the name of `path` durable. */
bool file_sync_parent(const char *path, failure *why);

/* Whether both exist, and are one file or folder. `other` may be NULL. */
bool file_is_same(const char *path, const char *other);

/* Whether `path` exists, and is `other` or lies beneath it, by whatever links. */
bool file_is_inside(const char *path, const char *other);

/* Standard output or error, if the path leads there as /dev/stdout does; or -1. */
int file_standard_stream(const char *path);

/* Whether it is one of those, a pipe or a terminal: something to write to, and not to replace. */
bool file_is_stream(const char *path);

/* Adds the names in a folder, without "." and "..", in no order. */
bool folder_list(const char *path, string_list *names, failure *why);

/* These succeed if the folder is already there. */
bool folder_make(const char *path, failure *why);
bool folder_make_private(const char *path, failure *why);

/* Makes the missing folders above `path`, and adds them to `made`, the outermost first. */
bool folder_make_parents(const char *path, string_list *made, failure *why);

/* Removes a file, or a folder with all in it, following no link. A missing one is no failure. */
bool file_remove_tree(const char *path, failure *why);

/* The caller frees what these return: the folder that holds `path`, and a name within a folder,
 * with no slash doubled. */
char *path_parent(const char *path, failure *why);
char *path_within(const char *folder, const char *name, failure *why);

/* An absolute path with no link, "." or ".." in it. Its end need not exist. The caller frees it. */
char *path_resolve(const char *path, failure *why);

/* Whether one resolved path is another, or lies beneath it. */
bool path_is_within(const char *path, const char *folder);

#endif
