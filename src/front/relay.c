#include "front/relay.h"

#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/notes.h"

enum {
    LONGEST_NOISE = 512
};

/* A line is noise if it holds both texts of a pair. */
static const char *const NOISE[][2] = {
    {"] Read -1, expected ", "errno = 3"},
    {"NBC_Progress: an error ", "aborting the schedule"},
    {"[warn] Epoll ", "Bad file descriptor"},
    {"mca_btl_tcp_", "Connection reset by peer"},
    {"mca_btl_tcp_", "Broken pipe"},
    {"mca_btl_tcp_", "Bad file descriptor"},
    {"mca_btl_tcp_", "invalid connection state"},
    {"Abort(", " in comm 0): "},
};

#define RULE "--------------------------------------------------------------------------\n"

/* Open MPI's banners for a launch that ends early. Version 5 has no setting against them. */
static const char *const BANNERS[] = {
    " detected that one or more processes exited with non-zero status",
    " noticed that process rank ",
    " has exited due to process rank ",
    "MPI_ABORT was invoked on rank ",
};

/* The size of such a banner at the start of `text`, or 0. A launcher writes it in one piece. */
static size_t banner_size(const char *text, size_t size)
{
    const size_t rule = strlen(RULE);
    const char *end = size > rule && memcmp(text, RULE, rule) == 0
                          ? memmem(text + rule, size - rule, RULE, rule)
                          : NULL;
    for (size_t i = 0; end != NULL && i < COUNT_OF(BANNERS); i++) {
        if (memmem(text, (size_t)(end - text), BANNERS[i], strlen(BANNERS[i])) != NULL) {
            return (size_t)(end - text) + rule;
        }
    }
    return 0;
}

static bool is_noise(const char *line, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(NOISE); i++) {
        if (memmem(line, size, NOISE[i][0], strlen(NOISE[i][0])) != NULL &&
            memmem(line, size, NOISE[i][1], strlen(NOISE[i][1])) != NULL) {
            return true;
        }
    }
    return false;
}

bool relay_pass_on(relay *self, progress_line *line)
{
    ssize_t more = read(self->fd, self->text + self->held, sizeof self->text - self->held);
    if (more == 0) {
        file_close(&self->fd);
    }
    size_t size = self->held + (more > 0 ? (size_t)more : 0);
    size_t kept = 0;
    self->held = 0;
    for (size_t at = 0, length = 0; at < size; at += length) {
        const char *start = self->text + at;
        const char *end = memchr(start, '\n', size - at);
        length = end != NULL ? (size_t)(end + 1 - start) : size - at;
        size_t banner = banner_size(start, size - at);
        if (banner > 0) {
            length = banner;
            continue;
        }
        /* Open MPI writes some lines in pieces, the first of which is "[HOST]". */
        if (end == NULL && more > 0 && *start == '[' && length < LONGEST_NOISE) {
            self->held = length;
            break;
        }
        self->drops_blank_line = *start == '\n' ? self->drops_blank_line : is_noise(start, length);
        if (!self->drops_blank_line) {
            memmove(self->text + kept, start, length);
            kept += length;
        }
    }
    if (kept > 0) {
        progress_line_erase(line);
        say_raw(mr_bytes_of(self->text, kept));
    }
    memmove(self->text, self->text + size - self->held, self->held);
    return more > 0;
}
