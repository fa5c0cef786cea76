/* Taking leave of the launcher without MPI_Finalize, which needs every rank. PMIx is how a rank
 * talks to its launcher. Not every MPI has it, so it is looked for only when needed. */
#include "comm/internal.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Long, since a launcher can hang on a client that is killed while it connects. */
#define PATIENCE_SECONDS 5

typedef struct pmix {
    int (*init)(void *name, void *directives, size_t count);
    int (*is_initialized)(void);
    int (*finalize)(const void *directives, size_t count);
} pmix;

static bool find_function(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

static bool find_pmix(pmix *calls)
{
    void *library =
        getenv("PMIX_RANK") != NULL ? dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL) : NULL;
    return library != NULL && find_function(library, "PMIx_Init", &calls->init) &&
           find_function(library, "PMIx_Initialized", &calls->is_initialized) &&
           find_function(library, "PMIx_Finalize", &calls->finalize);
}

bool comm_sign_off(void)
{
    pmix calls;
    bool ok = find_pmix(&calls) && calls.is_initialized();
    /* It counts its users, and only the last one's call reaches the launcher. */
    while (ok && calls.is_initialized()) {
        ok = calls.finalize(NULL, 0) == 0;
    }
    return ok;
}

static bool send_messenger(void)
{
    pid_t messenger = fork();
    if (messenger == 0) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        alarm(PATIENCE_SECONDS);
        configure_hwloc();
        pmix calls;
        bool ok = find_pmix(&calls) && calls.init(NULL, NULL, 0) == 0 && comm_sign_off();
        _exit(ok ? MR_OK : MR_FAILED);
    }
    int status = -1;
    while (messenger > 0 && waitpid(messenger, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

/* A launcher may leave a new client unanswered if another process exits just as it connects. */
bool comm_sign_off_for_rank(void)
{
    enum {
        TRIES = 3
    };
    bool ok = false;
    for (int tries = 0; !ok && tries < TRIES; tries++) {
        ok = send_messenger();
    }
    return ok;
}
