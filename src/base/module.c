#include "base/module.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char FOLDER[] = "millrace-" MILLRACE_VERSION;

static bool is_in(const char *libdir, const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s/%s", libdir, FOLDER, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

/* Beside libmillrace.so or a program in the build tree, or in an installed program's ../lib. */
static bool is_near(const struct link_map *self, const char *name, char path[PATH_MAX])
{
    char origin[PATH_MAX + sizeof MILLRACE_BINDIR_TO_LIBDIR];
    if (realpath(self->l_name[0] != '\0' ? self->l_name : "/proc/self/exe", origin) == NULL) {
        return false;
    }
    char *slash = strrchr(origin, '/');
    *slash = '\0';
    if (is_in(origin, name, path)) {
        return true;
    }
    memcpy(slash, "/" MILLRACE_BINDIR_TO_LIBDIR, sizeof "/" MILLRACE_BINDIR_TO_LIBDIR);
    return is_in(origin, name, path);
}

/* Where the loader looks for libraries. A program that links libmillrace.a has a run path. */
static bool is_on_library_path(struct link_map *self, const char *name, char path[PATH_MAX])
{
    Dl_serinfo sizes;
    Dl_serinfo *list = dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) == 0
                           ? malloc(sizeof sizes + sizes.dls_size)
                           : NULL;
    bool found = false;
    if (list != NULL) {
        *list = sizes;
        unsigned count = dlinfo(self, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0;
        const Dl_serpath *folders = list->dls_serpath;
        for (unsigned i = 0; i < count && !found; i++) {
            found = is_in(folders[i].dls_name, name, path);
        }
    }
    free(list);
    return found;
}

bool module_find_file(const char *name, char path[PATH_MAX], failure *why)
{
    Dl_info unused;
    void *self = NULL; /* the program or library that holds this code */
    return (dladdr1(FOLDER, &unused, &self, RTLD_DL_LINKMAP) != 0 &&
            (is_near(self, name, path) || is_on_library_path(self, name, path))) ||
           is_in(MILLRACE_LIBDIR, name, path) ||
           fail(why,
                "cannot find %s/%s, a part of Millrace: install Millrace again, or add the folder "
                "of its libraries to LD_LIBRARY_PATH",
                FOLDER, name);
}

const void *module_load(module_handle *handle, failure *why)
{
    const void *functions = __atomic_load_n(&handle->functions, __ATOMIC_ACQUIRE);
    if (functions != NULL) {
        return functions;
    }
    char file[NAME_MAX];
    char path[PATH_MAX];
    snprintf(file, sizeof file, "%s.so", handle->name);
    if (!module_find_file(file, path, why)) {
        return NULL;
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    functions = library != NULL ? dlsym(library, "millrace_module") : NULL;
    if (functions == NULL) {
        fail(why, "cannot load Millrace's %s module: %s", handle->name, dlerror());
        return NULL;
    }
    __atomic_store_n(&handle->functions, functions, __ATOMIC_RELEASE);
    return functions;
}
