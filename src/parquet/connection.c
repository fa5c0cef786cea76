#include "parquet/connection.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/module.h"
#include "parquet/parquet.h"

#define PROGRAM "millrace-parquet"

static struct {
    pthread_mutex_t lock;
    pid_t pid; /* 0 unless it runs */
    int socket;
    uint64_t last_number;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool parquet_check_available(failure *why)
{
    return HAVE_PARQUET ||
           refuse(why, "this build of Millrace has no Parquet support: build it with Apache's "
                       "libparquet, as docs/building.md describes");
}

/* A forked process starts a server of its own. */
static void forget_server(void)
{
    if (server.pid != 0) {
        close(server.socket);
    }
    server.pid = 0;
    pthread_mutex_init(&server.lock, NULL);
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_server);
}

/* It blocks signals, which are for the job to act on, and ends when its socket closes. */
static int spawn(char *path, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t settings;
    sigset_t all;
    sigfillset(&all);
    int error = posix_spawn_file_actions_init(&actions);
    if (error != 0) {
        return error;
    }
    error = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (error == 0 && (error = posix_spawnattr_init(&settings)) == 0) {
        posix_spawnattr_setsigmask(&settings, &all);
        posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK);
        error =
            posix_spawn(&server.pid, path, &actions, &settings, (char *[]){path, NULL}, environ);
        posix_spawnattr_destroy(&settings);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool start_server(failure *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char path[PATH_MAX];
    int sockets[2];
    pthread_once(&once, watch_forks);
    if (!parquet_check_available(why) || !module_find_file(PROGRAM, path, why)) {
        return false;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        return fail_errno(why, "cannot start %s", path);
    }
    int error = spawn(path, sockets[1]);
    close(sockets[1]);
    server.socket = sockets[0];
    if (error != 0) {
        close(sockets[0]);
        server.pid = 0;
        errno = error;
        return fail_errno(why, "cannot start %s", path);
    }
    return true;
}

/* Returns its wait status, or 0. */
static int stop_server(void)
{
    int status = 0;
    shutdown(server.socket, SHUT_RDWR);
    close(server.socket);
    TEMP_FAILURE_RETRY(waitpid(server.pid, &status, 0));
    server.pid = 0;
    return status;
}

/* So that its time and memory are counted as this process's. */
__attribute__((destructor)) static void stop_at_exit(void)
{
    if (pthread_mutex_trylock(&server.lock) == 0) {
        if (server.pid != 0) {
            stop_server();
        }
        pthread_mutex_unlock(&server.lock);
    }
}

static bool exchange(buffer *message, int fd, failure *why)
{
    if (server.pid == 0 && !start_server(why)) {
        return false;
    }
    if (protocol_send(server.socket, buffer_bytes(message), fd) &&
        protocol_receive(server.socket, message, &fd)) {
        return true;
    }
    int status = stop_server();
    return buffer_check(message, why) &&
           (WIFSIGNALED(status) ? fail(why, PROGRAM " ended with signal %d (%s)", WTERMSIG(status),
                                       strsignal(WTERMSIG(status)))
                                : fail(why, PROGRAM " ended with status %d", WEXITSTATUS(status)));
}

buffer *remote_begin(remote_file *file, request_kind kind)
{
    if (file->number == 0) {
        file->number = __atomic_add_fetch(&server.last_number, 1, __ATOMIC_RELAXED);
    }
    buffer_clear(&file->message);
    buffer_put_u64(&file->message, kind);
    buffer_put_u64(&file->message, file->number);
    return &file->message;
}

bool remote_call(remote_file *file, int fd, cursor *results, failure *why)
{
    pthread_mutex_lock(&server.lock);
    bool ok = buffer_check(&file->message, why) && exchange(&file->message, fd, why);
    pthread_mutex_unlock(&server.lock);
    *results = cursor_over(buffer_bytes(&file->message));
    mr_status status = ok ? (mr_status)cursor_u64(results) : MR_FAILED;
    if (ok && status != MR_OK) {
        int error_number = (int)cursor_u64(results);
        failure_set(why, status, 0, "%s", cursor_string(results))->error_number = error_number;
    }
    return status == MR_OK ||
           fail_within(why, "cannot %s %s", file->is_output ? "write" : "read", file->path);
}

void remote_close(remote_file *file)
{
    pthread_mutex_lock(&server.lock);
    if (file->number != 0 && server.pid != 0 && !remote_begin(file, REQUEST_CLOSE)->failed) {
        exchange(&file->message, -1, &(failure){0});
    }
    pthread_mutex_unlock(&server.lock);
    buffer_free(&file->message);
}
