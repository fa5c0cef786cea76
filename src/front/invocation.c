#include "front/invocation.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static buffer arguments;
static failure trouble;
static char first_directory[PATH_MAX];

__attribute__((constructor)) static void remember(void)
{
    file_load("/proc/self/cmdline", &arguments, &trouble);
    if (getcwd(first_directory, sizeof first_directory) == NULL) {
        first_directory[0] = '\0';
    }
}

__attribute__((destructor)) static void forget(void)
{
    buffer_free(&arguments);
}

bool invocation_get(string_list *words, const char **directory, failure *why)
{
    char program[PATH_MAX];
    *directory = first_directory[0] != '\0' ? first_directory : NULL;
    bool ok = (!failure_is_set(&trouble) || fail_as(why, &trouble)) &&
              (realpath("/proc/self/exe", program) != NULL ||
               fail_errno(why, "cannot find this program's file")) &&
              string_list_add(words, program, why);
    for (size_t at = 0; ok && at < arguments.size; at += strlen(arguments.data + at) + 1) {
        ok = at == 0 || string_list_add(words, arguments.data + at, why);
    }
    return ok;
}
