#include "supervisor/pmix.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef HAVE_PMIX
#include <pmix.h>
#endif

#include "base/quantity.h"
#include "supervisor/child.h"

enum {
    TIMEOUT_SECONDS = 5, /* long, as a launcher can hang on a client killed while it connects */
    TRIES = 3,        /* it may leave a client unanswered if another process exits as it connects */
    EARLY_FILES = 256 /* the connection to it is among the first that MPI opens */
};

void pmix_configure_hwloc(void)
{
    setenv("HWLOC_LIBXML", "0", 0);
}

/* Each version of PMIx has its own variable, such as PMIX_SERVER_URI4=NAME;tcp4://HOST:PORT. */
static int server_port(void)
{
    static const char PREFIX[] = "PMIX_SERVER_URI";
    for (char **variable = environ; *variable != NULL; variable++) {
        const char *colon = strrchr(*variable, ':');
        int64_t port = 0;
        if (strncmp(*variable, PREFIX, strlen(PREFIX)) == 0 && colon != NULL &&
            quantity_parse_int(colon + 1, &port)) {
            return (int)port;
        }
    }
    return -1;
}

socket_peer pmix_identify_peer(int fd)
{
    struct sockaddr_in6 peer = {0}; /* both families have the port in the same place */
    socklen_t size = sizeof peer;
    if (getpeername(fd, (struct sockaddr *)&peer, &size) != 0 ||
        (peer.sin6_family != AF_INET && peer.sin6_family != AF_INET6)) {
        return PEER_NONE;
    }
    return ntohs(peer.sin6_port) == server_port() ? PEER_LAUNCHER : PEER_OTHER;
}

void pmix_set_nodelay(void)
{
    for (int fd = 0; fd < EARLY_FILES; fd++) {
        if (pmix_identify_peer(fd) == PEER_LAUNCHER) {
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)); /* best effort */
        }
    }
}

#ifdef HAVE_PMIX
#define LOOK_UP(library, name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static bool finalize(bool connect_first)
{
    void *library =
        getenv("PMIX_RANK") != NULL ? dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (library == NULL) {
        return false;
    }
    __typeof__(PMIx_Init) *init = LOOK_UP(library, PMIx_Init);
    __typeof__(PMIx_Initialized) *is_initialized = LOOK_UP(library, PMIx_Initialized);
    __typeof__(PMIx_Finalize) *finalize_once = LOOK_UP(library, PMIx_Finalize);
    bool ok = init != NULL && is_initialized != NULL && finalize_once != NULL &&
              (!connect_first || init(NULL, NULL, 0) == PMIX_SUCCESS) && is_initialized();
    /* PMIx counts its users, and only the last one's call reaches the launcher. */
    while (ok && is_initialized()) {
        ok = finalize_once(NULL, 0) == PMIX_SUCCESS;
    }
    return ok;
}
#else
static bool finalize(bool connect_first)
{
    (void)connect_first;
    return false;
}
#endif

bool pmix_detach(void)
{
    return finalize(false);
}

bool pmix_detach_dead_rank(void)
{
    bool ok = false;
    for (int tries = 0; !ok && tries < TRIES; tries++) {
        pid_t client = fork();
        if (client == 0) {
            sigset_t none;
            sigemptyset(&none);
            sigprocmask(SIG_SETMASK, &none, NULL);
            alarm(TIMEOUT_SECONDS);
            pmix_configure_hwloc();
            _exit(finalize(true) ? MR_OK : MR_FAILED);
        }
        ok = client > 0 && child_wait(client) == 0;
    }
    return ok;
}
