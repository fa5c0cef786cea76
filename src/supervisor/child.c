#include "supervisor/child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void child_die_with_parent(pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) {
        _exit(MR_FAILED);
    }
}

bool child_is_running(pid_t child)
{
    siginfo_t info = {0};
    return child > 0 && waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0;
}

int child_wait(pid_t child)
{
    int wait_status = 0;
    return TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0)) < 0 ? -1 : wait_status;
}

void child_describe_exit(int wait_status, char *text, size_t size)
{
    if (!WIFSIGNALED(wait_status)) {
        snprintf(text, size, "exited with status %d", WEXITSTATUS(wait_status));
        return;
    }
    int number = WTERMSIG(wait_status);
    snprintf(text, size, "%s signal %d (%s)", number == SIGKILL ? "was killed by" : "crashed with",
             number, strsignal(number));
}
