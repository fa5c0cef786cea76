#include "supervisor/front_link.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"
#include "supervisor/launcher.h"

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};

/* A process has at most one front process. */
static struct {
    bool is_read;
    bool exists;
    channel_address address;
    unsigned ranks;
    unsigned relaunches;
    unsigned rank;
    char folder[PATH_MAX];
    int control;
    int data;
    pthread_mutex_t sending;
    pid_t process;
    bool allows_relaunch;
    int signal;
    atomic_bool blames_job;
    atomic_bool *job_crashed; /* shared with the supervisor */
    struct sigaction earlier_handlers[NSIG];
} front = {.control = -1, .data = -1, .sending = PTHREAD_MUTEX_INITIALIZER};

static unsigned next_number(char **rest)
{
    const char *word = strsep(rest, " ");
    int64_t number = 0;
    return word != NULL && quantity_parse_int(word, &number) ? (unsigned)number : 0;
}

static void next_word(char **rest, const char *separator, char *to, size_t size)
{
    snprintf(to, size, "%s", *rest != NULL ? strsep(rest, separator) : "");
}

bool front_link_exists(void)
{
    const char *value = front.is_read ? NULL : getenv(FRONT_VARIABLE);
    front.is_read = true;
    if (value == NULL) {
        return front.exists;
    }
    char text[2 * PATH_MAX];
    char *rest = text;
    snprintf(text, sizeof text, "%s", value);
    unsetenv(FRONT_VARIABLE);
    next_word(&rest, " ", front.address.host, sizeof front.address.host);
    front.address.port = next_number(&rest);
    next_word(&rest, " ", front.address.secret, sizeof front.address.secret);
    front.ranks = next_number(&rest);
    front.relaunches = next_number(&rest);
    next_word(&rest, "", front.folder, sizeof front.folder);
    front.rank = launcher_copy_number();
    void *page =
        mmap(NULL, sizeof(atomic_bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    front.job_crashed = page != MAP_FAILED ? page : NULL;
    return front.exists = true;
}

const char *front_link_folder(void)
{
    return front.folder[0] != '\0' ? front.folder : NULL;
}

unsigned front_link_relaunches(void)
{
    return front.relaunches;
}

/* MPI runs on the main thread, and the job's functions on the others. */
static void blame_thread(void)
{
    if (front.job_crashed != NULL && getpid() == front.process &&
        (syscall(SYS_gettid) != getpid() || atomic_load(&front.blames_job))) {
        atomic_store(front.job_crashed, true);
    }
}

static void on_crash(int number, siginfo_t *origin, void *context)
{
    (void)context;
    bool is_fault = origin->si_code > 0;
    if (is_fault || origin->si_pid == getpid()) {
        blame_thread();
    }
    sigaction(number, &front.earlier_handlers[number], NULL);
    if (!is_fault || number == SIGTRAP) { /* a fault comes again by itself */
        raise(number);
    }
}

static void watch_for_crashes(void)
{
    front.process = getpid();
    atexit(blame_thread);
    for (size_t i = 0; i < COUNT_OF(CRASHES); i++) {
        sigaction(
            CRASHES[i],
            &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            &front.earlier_handlers[CRASHES[i]]);
    }
}

void front_link_blame_job(bool on)
{
    atomic_store(&front.blames_job, on);
}

static void write_note(bool is_error, const char *text)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, is_error ? "%s/" FRONT_ERROR_NAME : "%s/" FRONT_DEATH_NAME,
             front.folder, front.relaunches);
    /* The first note has the cause, and later ones its effects. */
    int fd = front_link_folder() != NULL ? open(path, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;
    if (fd >= 0) {
        file_write(fd, text, strlen(text), path, &(failure){0});
        close(fd);
    }
}

void front_link_report_death(const char *cause, bool is_fatal)
{
    bool is_error = front.job_crashed != NULL && atomic_load(front.job_crashed);
    char text[FAILURE_MESSAGE_SIZE];
    snprintf(text, sizeof text, "rank %u %s%s", front.rank, cause,
             is_error && strstr(cause, " task ") != NULL ? CRASH_ADVICE : "");
    if (is_error || is_fatal) {
        write_note(is_error, text);
    }
}

static void *take_signals(void *unused)
{
    for (channel_message message; channel_receive(front.control, &message);) {
        kill(getpid(), message.number);
    }
    kill(getpid(), SIGTERM);
    return unused;
}

static bool connect_to_front(failure *why)
{
    front.control = channel_connect(&front.address, CHANNEL_CONTROL, why);
    front.data = front.control >= 0 ? channel_connect(&front.address, CHANNEL_DATA, why) : -1;
    if (front.data < 0) {
        write_note(true, why->message);
        return false;
    }
    pthread_t thread;
    errno = pthread_create(&thread, NULL, take_signals, NULL);
    return errno == 0 ? pthread_detach(thread) == 0 : fail_errno(why, "cannot start a thread");
}

/* A rank that cannot reach the folder cannot reach the staging directory, and the job says so. */
static bool capture_stdout(failure *why)
{
    if (front_link_folder() == NULL) {
        return true;
    }
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/" FRONT_STDOUT_NAME, front.folder, front.relaunches,
             front.rank);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool ok =
        (fd >= 0 && dup2(fd, STDOUT_FILENO) >= 0) || front.rank != 0 ||
        refuse_errno(why, "rank 0 cannot write in %s, which all nodes must share", front.folder);
    if (fd >= 0) {
        close(fd);
    }
    return ok;
}

bool front_link_open(uint32_t ranks, failure *why)
{
    if (!front.exists) {
        return true;
    }
    const char *plugins = getenv("HWLOC_PLUGINS_PATH");
    if (plugins != NULL && strcmp(plugins, FRONT_HWLOC_PLUGINS) == 0) {
        for (size_t i = 0; i < COUNT_OF(FRONT_QUICK_START); i++) {
            unsetenv(FRONT_QUICK_START[i].name);
        }
    }
    watch_for_crashes();
    return (front.rank != 0 || connect_to_front(why)) && capture_stdout(why) &&
           (ranks == front.ranks ||
            refuse(why,
                   "%u ranks were wanted, but MPI connects %u: the launcher must be that of the MPI"
                   " that Millrace was built with (see MILLRACE_LAUNCHER)",
                   front.ranks, ranks));
}

int front_link_data_socket(void)
{
    return front.data;
}

bool front_link_send(channel_message_kind kind, int number, const char *text)
{
    if (front.control < 0) {
        return false;
    }
    pthread_mutex_lock(&front.sending);
    channel_send(front.control, kind, number, text); /* if it is gone, SIGTERM follows */
    pthread_mutex_unlock(&front.sending);
    return true;
}

bool front_link_send_progress(const char *text)
{
    struct pollfd room = {.fd = front.control, .events = POLLOUT};
    return front.control >= 0 &&
           (poll(&room, 1, 0) != 1 || front_link_send(CHANNEL_PROGRESS, 0, text));
}

void front_link_allow_relaunch(void)
{
    front.allows_relaunch = true;
}

void front_link_record_signal(int number)
{
    front.allows_relaunch = true;
    front.signal = number;
}

void front_link_send_outcome(const failure *ending)
{
    failure why = *ending;
    if (failure_is_set(&why) && front.signal != 0) {
        failure_clear(&why);
        fail(&why, "the ranks got signal %d (%s), as they do when a node is lost", front.signal,
             strsignal(front.signal));
    }
    /* This node may be lost before a file server has the rows. */
    bool is_remote = strcmp(front.address.host, CHANNEL_LOOPBACK) != 0;
    struct stat printed;
    if (fflush(stdout) == 0 && front.control >= 0 && is_remote &&
        fstat(STDOUT_FILENO, &printed) == 0 && printed.st_size > 0 &&
        fdatasync(STDOUT_FILENO) != 0) {
        fail_errno(&why, "cannot write in %s", front.folder);
    }
    front_link_send(failure_is_set(&why) && front.allows_relaunch ? CHANNEL_BROKEN
                                                                  : CHANNEL_OUTCOME,
                    (int)why.status, why.message);
}
