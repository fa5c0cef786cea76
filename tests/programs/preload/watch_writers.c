/* For LD_PRELOAD: appends "RANK OFFSET SIZE" to writes.txt for each write of rows to the file that
 * the ranks assemble.
 *
 * $WRITER_FAULT is "RANK NUMBER". At its first such write, that rank links the file as `held`, and
 * gets the signal NUMBER. With 0 its thread hangs instead, and with less its disk is full. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int rank = -1;

/* Returns whether the write may go ahead. A rank of -1 stands for all. */
static bool strike(const char *path)
{
    char *text = getenv("WRITER_FAULT");
    long victim = text != NULL ? strtol(text, &text, 10) : 0;
    if (text == NULL || (victim != rank && victim != -1)) {
        return true;
    }
    long number = strtol(text, NULL, 10);
    if (number >= 0 && link(path, "held") == 0) {
        kill(getpid(), (int)number);
        while (number == 0 && access("release", F_OK) != 0) {
            usleep(10000);
        }
    }
    return number >= 0;
}

#pragma GCC visibility push(default)

/* The first call of every job. Some test programs define MPI_Init_thread themselves. */
int MPI_Comm_size(MPI_Comm comm, int *size)
{
    int code = PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return code == MPI_SUCCESS ? PMPI_Comm_size(comm, size) : code;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    char name[32];
    char path[PATH_MAX] = "";
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    if (readlink(name, path, sizeof path - 1) > 0 && strstr(path, "-assembly/file-") != NULL &&
        (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY) {
        if (!strike(path)) {
            errno = ENOSPC;
            return -1;
        }
        int log = open("writes.txt", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        dprintf(log, "%d %lld %zu\n", rank, (long long)offset, n);
        close(log);
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
