#include "supervisor/ucx.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

typedef void procedure(void);
typedef int option_setter(const char *name, const char *value);

#define LOOK_UP(type, name) (__extension__(type *) dlsym(RTLD_DEFAULT, name))

/* Where the MPI library links UCX, that has read the environment before main. */
static bool reconfigure_loaded_library(void)
{
    option_setter *set_option = LOOK_UP(option_setter, "ucs_global_opts_set_value");
    procedure *close_log = LOOK_UP(procedure, "ucs_log_cleanup");
    procedure *open_log = LOOK_UP(procedure, "ucs_log_init");
    procedure *restore_signals = LOOK_UP(procedure, "ucs_debug_disable_signals");
    if (set_option == NULL || close_log == NULL || open_log == NULL || restore_signals == NULL) {
        return false;
    }
    if (getenv("UCX_LOG_FILE") == NULL && set_option("LOG_FILE", "stderr") == 0) {
        close_log();
        open_log();
    }
    if (getenv("UCX_HANDLE_ERRORS") == NULL && getenv("UCX_DEBUG_SIGNO") == NULL) {
        set_option("HANDLE_ERRORS", "none");
        restore_signals();
    }
    return true;
}

void ucx_configure(void)
{
    if (!reconfigure_loaded_library()) {
        setenv("UCX_LOG_FILE", "stderr", 0);
        setenv("UCX_HANDLE_ERRORS", "none", 0);
    }
}
