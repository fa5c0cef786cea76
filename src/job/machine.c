#include "job/machine.h"

#include <limits.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

#define NO_LIMIT UINT64_MAX

static uint64_t limit_in_text(const char *text, uint64_t unit)
{
    int64_t number = 0;
    uint64_t limit = 0;
    bool known = text != NULL && quantity_parse_int(text, &number) && number > 0 &&
                 !__builtin_mul_overflow((uint64_t)number, unit, &limit);
    return known ? limit : NO_LIMIT;
}

static uint64_t limit_in_file(const char *folder, const char *name)
{
    char path[3 * PATH_MAX];
    char text[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    file_peek_text(path, text, sizeof text);
    text[strcspn(text, " \n")] = '\0';
    return limit_in_text(text, 1);
}

/* Each reads one group's limit from the files of either version of cgroups. */
typedef uint64_t group_limit_fn(const char *folder);

static uint64_t memory_of_group(const char *folder)
{
    return min_u64(limit_in_file(folder, "memory.max"),
                   limit_in_file(folder, "memory.limit_in_bytes"));
}

static uint64_t cores_of_group(const char *folder)
{
    char path[3 * PATH_MAX];
    char text[64];
    snprintf(path, sizeof path, "%s/cpu.max", folder);
    const char *period_text = strchr(file_peek_text(path, text, sizeof text), ' ');
    uint64_t period = period_text != NULL ? strtoull(period_text, NULL, 10)
                                          : limit_in_file(folder, "cpu.cfs_period_us");
    uint64_t quota = limit_in_file(folder, period_text != NULL ? "cpu.max" : "cpu.cfs_quota_us");
    return quota == NO_LIMIT || period == 0 ? NO_LIMIT : divide_up(quota, period);
}

/* A group is also bound by each of its ancestors. */
static uint64_t limit_of_group(const char *controller, char *group, group_limit_fn *read_limit)
{
    uint64_t limit = NO_LIMIT;
    for (char *cut = group + strlen(group); cut != NULL; cut = strrchr(group, '/')) {
        *cut = '\0';
        char folder[2 * PATH_MAX];
        snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", controller, group);
        limit = min_u64(limit, read_limit(folder));
    }
    return limit;
}

/* A line is "NUMBER:CONTROLLERS:GROUP", and version 2 names no controllers. */
static uint64_t cgroup_limit(const char *controller, group_limit_fn *read_limit)
{
    uint64_t limit = NO_LIMIT;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (groups == NULL) {
        return limit;
    }
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups) != NULL;) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *names = strsep(&group, ":");
        for (const char *name; group != NULL && (name = strsep(&names, ",")) != NULL;) {
            if (*name == '\0' || strcmp(name, controller) == 0) {
                limit = min_u64(limit, limit_of_group(name, group, read_limit));
            }
        }
    }
    fclose(groups);
    return limit;
}

uint32_t machine_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (uint32_t)min_u64(cores > 0 ? (uint64_t)cores : 1, cgroup_limit("cpu", cores_of_group));
}

static uint64_t slurm_limit(uint32_t ranks_on_node)
{
    uint64_t cpus = limit_in_text(getenv("SLURM_CPUS_ON_NODE"), 1);
    cpus = cpus <= UINT32_MAX ? cpus : ranks_on_node;
    return min_u64(limit_in_text(getenv("SLURM_MEM_PER_NODE"), MIB),
                   limit_in_text(getenv("SLURM_MEM_PER_CPU"), MIB * cpus));
}

uint64_t machine_default_memory(uint32_t ranks_on_node)
{
    long pages = sysconf(_SC_PHYS_PAGES);
    uint64_t node = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 2 * GIB;
    node =
        min_u64(node, min_u64(cgroup_limit("memory", memory_of_group), slurm_limit(ranks_on_node)));
    uint64_t share = node / ranks_on_node / 2;
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
        share = min_u64(share, address_space.rlim_cur / 4);
    }
    return max_u64(share / MIB * MIB, LEAST_MEMORY);
}

void machine_share_heap_if_limited(void)
{
#ifdef __GLIBC__
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY) {
        mallopt(M_ARENA_MAX, 1);
    }
#endif
}

static bool folder_is_memory(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

const char *machine_default_scratch(void)
{
    const char *candidates[] = {getenv("SLURM_TMPDIR"), getenv("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        const char *folder = candidates[i];
        struct stat status;
        if (folder != NULL && stat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
            access(folder, W_OK | X_OK) == 0 && !folder_is_memory(folder)) {
            return folder;
        }
    }
    return NULL;
}

bool machine_prepare_scratch(const char *folder, note_sink notes, failure *why)
{
    if (!folder_make_private(folder, why) || access(folder, W_OK | X_OK) != 0) {
        fail_errno(why, "cannot write in %s", folder);
        why->status = MR_REFUSED;
        return fail_within(why, "--scratch");
    }
    if (folder_is_memory(folder)) {
        note(notes, NOTE_WARNING, "scratch in memory",
             "--scratch %s is held in memory (tmpfs), so what spills there still uses memory",
             folder);
    }
    return true;
}
