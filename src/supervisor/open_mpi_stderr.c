#include "supervisor/open_mpi.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

enum {
    LONGEST_NOISE = 512,
    MOST_READS = 16 /* a rank that never stops writing must not starve its supervisor */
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

stderr_filter open_mpi_stderr_open(bool wanted)
{
    int ends[2];
    if (!wanted || isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC) != 0) {
        return (stderr_filter){.from_rank = -1, .to_supervisor = -1};
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return (stderr_filter){.from_rank = ends[0], .to_supervisor = ends[1]};
}

void open_mpi_stderr_connect(stderr_filter *filter, bool is_rank)
{
    if (filter->from_rank < 0) {
        return;
    }
    if (is_rank) {
        dup2(filter->to_supervisor, STDERR_FILENO);
        close(filter->from_rank);
    }
    close(filter->to_supervisor);
}

static bool contains(mr_bytes line, const char *text)
{
    return memmem(line.data, line.size, text, strlen(text)) != NULL;
}

static bool is_noise(mr_bytes line)
{
    for (size_t i = 0; i < COUNT_OF(DEAD_PEER_NOISE); i++) {
        if (contains(line, DEAD_PEER_NOISE[i][0]) && contains(line, DEAD_PEER_NOISE[i][1])) {
            return true;
        }
    }
    return false;
}

/* Returns the size of what is left. */
static size_t remove_noise(stderr_filter *filter, char *text, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at);
        size_t length = end != NULL ? (size_t)(end + 1 - (text + at)) : size - at;
        bool drops =
            text[at] == '\n' ? filter->drops_blank_line : is_noise(mr_bytes_of(text + at, length));
        filter->drops_blank_line = drops;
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

static void forward(stderr_filter *filter, size_t size, size_t held)
{
    failure ignored = {0}; /* there is nowhere else to say it */
    file_write(STDERR_FILENO, filter->text, remove_noise(filter, filter->text, size - held), "",
               &ignored);
    memmove(filter->text, filter->text + size - held, held);
    filter->held = held;
}

void open_mpi_stderr_drain(stderr_filter *filter, bool last)
{
    int reads = 0;
    for (; filter->from_rank >= 0 && reads < MOST_READS; reads++) {
        ssize_t more = read(filter->from_rank, filter->text + filter->held,
                            sizeof filter->text - filter->held);
        if (more == 0) {
            close(filter->from_rank);
            filter->from_rank = -1;
        }
        if (more <= 0) {
            break;
        }
        size_t size = filter->held + (size_t)more;
        forward(filter, size, unfinished_noise(filter->text, size));
    }
    if (last || reads == 0) {
        forward(filter, filter->held, 0);
    }
}
