/* Linked into every program of a sanitized build, so that our leaks are reported and Open MPI's
 * are not. Unwinding through its libraries on every malloc would also do, at a second a launch. */
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>

#define VISIBLE __attribute__((visibility("default")))
#define HOOK __attribute__((weak)) VISIBLE

VISIBLE int dlclose(void *module);
HOOK int MPI_Init(int *argc, char ***argv);
HOOK int PMPI_Init(int *argc, char ***argv);
HOOK int MPI_Init_thread(int *argc, char ***argv, int required, int *provided);
HOOK int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided);
HOOK int start_mpi_unchecked(int *argc, char ***argv, int required, int *provided);

/* Tests crash ranks on purpose and expect the signal, and ask for more memory than there is.
 * The leak check guesses the size of a plug-in's thread-local storage, and crashes when wrong. */
VISIBLE const char *__asan_default_options(void)
{
    return "handle_segv=0:handle_sigbus=0:allocator_may_return_null=1:print_suppressions=0:"
           "intercept_tls_get_addr=0";
}

VISIBLE const char *__lsan_default_suppressions(void)
{
    return "leak:libmpi.so\nleak:libopen-pal\nleak:libopen-rte\nleak:libpmix\nleak:libhwloc\n"
           "leak:libevent\nleak:/mca_*.so\nleak:libmca_common\n"
           "leak:libhdf5\nleak:^H5\n"; /* it loses what it had read of a damaged header */
}

/* A plug-in that is unloaded has no name to suppress it by. */
int dlclose(void *module)
{
    (void)module;
    return 0;
}

/* Start-up leaks strings that libc allocated, whose stacks do not reach Open MPI. */
int MPI_Init(int *argc, char ***argv)
{
    __lsan_disable();
    int status = PMPI_Init(argc, argv);
    __lsan_enable();
    return status;
}

int start_mpi_unchecked(int *argc, char ***argv, int required, int *provided)
{
    __lsan_disable();
    int status = PMPI_Init_thread(argc, argv, required, provided);
    __lsan_enable();
    return status;
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return start_mpi_unchecked(argc, argv, required, provided);
}

/* UCX would overwrite the start of mmap and its kin, where the sanitizer has only a short jump. */
__attribute__((constructor)) static void keep_interceptors(void)
{
    setenv("UCX_MEM_MMAP_HOOK_MODE", "none", 0);
}
