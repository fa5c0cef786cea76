#include "cli/relay.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

enum {
    PIPE_SIZE = 64 * 1024,
    MOST_READS = 16 /* a rank that never stops writing must not distract its guardian */
};

static const char *const DEAD_PEER_NOISE[] = {
    "] Read -1, expected ",
    "[warn] Epoll ADD(",
    "mca_btl_tcp_endpoint_send_handler] invalid connection state",
    "NBC_Progress: an error ",
    "] mca_btl_tcp_frag_recv: readv failed: Connection reset by peer",
    "] mca_btl_tcp_frag_send: writev failed: Connection reset by peer",
    "] mca_btl_tcp_frag_send: writev failed: Broken pipe",
};

relay relay_open(bool wanted)
{
    int ends[2];
    if (!wanted || isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC) != 0) {
        return (relay){.from_rank = -1, .to_guardian = -1};
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return (relay){.from_rank = ends[0], .to_guardian = ends[1]};
}

void relay_connect(relay *errors, bool is_rank)
{
    if (errors->from_rank < 0) {
        return;
    }
    if (is_rank) {
        dup2(errors->to_guardian, STDERR_FILENO);
        close(errors->from_rank);
    }
    close(errors->to_guardian);
}

static bool is_noise(mr_bytes line)
{
    for (size_t i = 0; i < COUNT_OF(DEAD_PEER_NOISE); i++) {
        if (memmem(line.data, line.size, DEAD_PEER_NOISE[i], strlen(DEAD_PEER_NOISE[i])) != NULL) {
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

void relay_drain(relay *errors)
{
    char text[PIPE_SIZE];
    failure ignored = {0}; /* there is nowhere else to say it */
    for (int reads = 0; errors->from_rank >= 0 && reads < MOST_READS; reads++) {
        ssize_t size = read(errors->from_rank, text, sizeof text);
        if (size < 0) {
            return;
        }
        if (size == 0) {
            close(errors->from_rank);
            errors->from_rank = -1;
        }
        file_write(STDERR_FILENO, text, remove_noise(errors, text, (size_t)size), "", &ignored);
    }
}
