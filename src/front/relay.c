#include "front/relay.h"

#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/notes.h"

enum {
    LONGEST_NOISE = 2048
};

#define HOLD_SECONDS 1.0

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

/* Of the text between two rules, with both; or 0 if the second has not come. */
static size_t block_size(const char *text, size_t size)
{
    const char *end = memmem(text + strlen(RULE), size - strlen(RULE), RULE, strlen(RULE));
    return end != NULL ? (size_t)(end - text) + strlen(RULE) : 0;
}

static bool is_banner(const char *block, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(BANNERS); i++) {
        if (memmem(block, size, BANNERS[i], strlen(BANNERS[i])) != NULL) {
            return true;
        }
    }
    return false;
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
    self->held_since = self->held > 0 ? self->held_since : clock_now();
    bool may_wait = self->fd >= 0 && clock_now() < self->held_since + HOLD_SECONDS;
    size_t size = self->held + (more > 0 ? (size_t)more : 0);
    size_t kept = 0;
    self->held = 0;
    for (size_t at = 0, length = 0; at < size; at += length) {
        const char *start = self->text + at;
        const char *end = memchr(start, '\n', size - at);
        length = end != NULL ? (size_t)(end + 1 - start) : size - at;
        if (*start == '\0') { /* Open MPI 5 ends some banners with one */
            length = 1;
            continue;
        }
        bool is_rule = length == strlen(RULE) && memcmp(start, RULE, length) == 0;
        size_t block = is_rule ? block_size(start, size - at) : 0;
        /* Open MPI writes banners in pieces, and also lines that begin with "[HOST]". */
        bool is_unfinished = is_rule ? block == 0 : end == NULL && (*start == '[' || *start == '-');
        if (is_unfinished && may_wait && size - at < LONGEST_NOISE) {
            self->held = size - at;
            break;
        }
        if (block > 0) {
            length = block;
            self->drops_blank_line = is_banner(start, block);
        } else if (*start != '\n') {
            self->drops_blank_line = is_noise(start, length);
        }
        if (!self->drops_blank_line) {
            memmove(self->text + kept, start, length);
            kept += length;
        }
    }
    if (self->held < size) {
        self->held_since = clock_now();
    }
    if (kept > 0) {
        progress_line_erase(line);
        say_raw(mr_bytes_of(self->text, kept));
    }
    memmove(self->text, self->text + size - self->held, self->held);
    return more > 0;
}
