#include "supervisor/stderr_filter.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

enum {
    LONGEST_NOISE = 512,
    MOST_READS = 16 /* a rank that never stops writing must not distract its supervisor */
};

/* A line is noise if it holds both texts of a pair. */
static const char *const DEAD_PEER_NOISE[][2] = {
    {"] Read -1, expected ", "errno = 3"},
    {"NBC_Progress: an error ", "aborting the schedule"},
    {"[warn] Epoll ", "Bad file descriptor"},
    {"mca_btl_tcp_", "Connection reset by peer"},
    {"mca_btl_tcp_", "Broken pipe"},
    {"mca_btl_tcp_", "Bad file descriptor"},
    {"mca_btl_tcp_", "invalid connection state"},
};

relay relay_open(bool wanted)
{
    int ends[2];
    if (!wanted || isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC) != 0) {
        return (relay){.from_rank = -1, .to_supervisor = -1};
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return (relay){.from_rank = ends[0], .to_supervisor = ends[1]};
}

void relay_connect(relay *errors, bool is_rank)
{
    if (errors->from_rank < 0) {
        return;
    }
    if (is_rank) {
        dup2(errors->to_supervisor, STDERR_FILENO);
        close(errors->from_rank);
    }
    close(errors->to_supervisor);
}

static bool holds(mr_bytes line, const char *text)
{
    return memmem(line.data, line.size, text, strlen(text)) != NULL;
}

static bool is_noise(mr_bytes line)
{
    for (size_t i = 0; i < COUNT_OF(DEAD_PEER_NOISE); i++) {
        if (holds(line, DEAD_PEER_NOISE[i][0]) && holds(line, DEAD_PEER_NOISE[i][1])) {
            return true;
        }
    }
    return false;
}

/* Returns the size of what is left. */
static size_t remove_noise(relay *errors, char *text, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at);
        size_t length = end != NULL ? (size_t)(end + 1 - (text + at)) : size - at;
        bool drops =
            text[at] == '\n' ? errors->drops_blank_line : is_noise(mr_bytes_of(text + at, length));
        errors->drops_blank_line = drops;
        if (!drops) {
            memmove(text + kept, text + at, length);
            kept += length;
        }
        at += length;
    }
    return kept;
}

/* Open MPI writes some lines in pieces, the first of which is "[HOST]". */
static size_t unfinished_noise(const char *text, size_t size)
{
    size_t start = size;
    while (start > 0 && text[start - 1] != '\n' && size - start < LONGEST_NOISE) {
        start--;
    }
    return start < size && size - start < LONGEST_NOISE && text[start] == '[' ? size - start : 0;
}

static void pass_on(relay *errors, size_t size, size_t held)
{
    failure ignored; /* there is nowhere else to say it */
    failure_clear(&ignored);
    file_write(STDERR_FILENO, errors->text, remove_noise(errors, errors->text, size - held), "",
               &ignored);
    memmove(errors->text, errors->text + size - held, held);
    errors->held = held;
}

void relay_drain(relay *errors, bool last)
{
    int reads = 0;
    for (; errors->from_rank >= 0 && reads < MOST_READS; reads++) {
        ssize_t more =
            read(errors->from_rank, errors->text + errors->held, RELAY_SIZE - errors->held);
        if (more == 0) {
            close(errors->from_rank);
            errors->from_rank = -1;
        }
        if (more <= 0) {
            break;
        }
        size_t size = errors->held + (size_t)more;
        pass_on(errors, size, unfinished_noise(errors->text, size));
    }
    if (last || reads == 0) {
        pass_on(errors, errors->held, 0);
    }
}
