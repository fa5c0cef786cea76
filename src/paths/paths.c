#include "paths/paths.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "checkpoint/checkpoint.h"
#include "job/job.h"
#include "result/manifest.h"
#include "result/read/reader.h"

typedef enum path_role {
    ROLE_OUTPUT,
    ROLE_STATS,
    ROLE_REPORT,
    ROLE_CHECKPOINT, /* from here on, folders that may hold other things */
    ROLE_SCRATCH,
    ROLE_COUNT
} path_role;

typedef struct written_path {
    const char *option;
    const char *typed;
    char *resolved; /* NULL if it was not given, or is a stream */
} written_path;

run_paths paths_of_job(const mr_job *job, const settings *config)
{
    return (run_paths){.output = &config->output,
                       .stats = config->stats,
                       .report = config->report,
                       .checkpoint = config->checkpoint,
                       .scratch = config->scratch,
                       .inputs = &job->inputs,
                       .dependencies = &job->code_files,
                       .option_file = config->selection.files_from};
}

static bool is_report(path_role role)
{
    return role == ROLE_STATS || role == ROLE_REPORT;
}

static bool resolve(written_path *path, path_role role, failure *why)
{
    if (path->typed == NULL || (is_report(role) && file_is_stream(path->typed))) {
        return true;
    }
    if (path->typed[0] == '\0' || strcmp(path->typed, "-") == 0) {
        return refuse(why, "%s needs a path%s", path->option,
                      is_report(role) ? "; /dev/stdout is standard output" : "");
    }
    struct stat status;
    if (is_report(role) && lstat(path->typed, &status) == 0 && !S_ISREG(status.st_mode)) {
        return refuse(why, "%s %s is %s", path->option, path->typed,
                      S_ISDIR(status.st_mode)   ? "a folder"
                      : S_ISLNK(status.st_mode) ? "a link: name the file itself"
                                                : "neither a file nor a stream");
    }
    path->resolved = path_resolve(path->typed, why);
    return path->resolved != NULL || fail_within(why, "%s", path->option);
}

static bool has_checkpoint_name(const written_path *path, const written_path *folder)
{
    const char *name = strrchr(path->resolved, '/') + 1;
    return path_is_within(path->resolved, folder->resolved) &&
           name == path->resolved + strlen(folder->resolved) + 1 && checkpoint_is_file_name(name);
}

/* `first` is replaced as a whole, so nothing else may be it, or lie in it. */
static bool check_pair(const written_path *all, path_role first, path_role second, failure *why)
{
    const written_path *one = &all[first];
    const written_path *other = &all[second];
    if (first == second || one->resolved == NULL || other->resolved == NULL) {
        return true;
    }
    if (path_is_within(other->resolved, one->resolved)) {
        return first == ROLE_OUTPUT
                   ? refuse(why, "%s %s must lie outside the output", other->option, other->typed)
                   : refuse(why, "%s and %s both name %s", one->option, other->option, one->typed);
    }
    return second != ROLE_CHECKPOINT || !has_checkpoint_name(one, other) ||
           refuse(why, "%s %s is the name of a file of the checkpoint", one->option, one->typed);
}

static bool check_read(const written_path *all, const char *path, const char *what, failure *why)
{
    for (path_role role = ROLE_OUTPUT; path != NULL && role < ROLE_CHECKPOINT; role++) {
        const written_path *written = &all[role];
        if (written->resolved != NULL && file_is_inside(path, written->resolved)) {
            return file_is_same(path, written->resolved)
                       ? refuse(why, "%s %s is %s, and would be replaced", written->option,
                                written->typed, what)
                       : refuse(why, "%s %s holds %s, which is %s", written->option, written->typed,
                                path, what);
        }
    }
    return true;
}

static bool check_all_read(const written_path *all, const string_list *paths, const char *what,
                           failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && paths != NULL && i < paths->count; i++) {
        ok = check_read(all, paths->items[i], what, why);
    }
    return ok;
}

static bool check_replaceable(const written_path *path, bool (*is_earlier)(const char *path),
                              failure *why)
{
    struct stat status;
    return path->resolved == NULL || stat(path->resolved, &status) != 0 ||
           is_earlier(path->resolved) ||
           refuse(why,
                  "%s will not replace %s, which is not an earlier %s file: choose another name",
                  path->option, path->typed, path->option);
}

/* A part is a result by itself, but replacing it would ruin the folder's. */
static bool check_not_part(const written_path *output, failure *why)
{
    if (output->resolved == NULL || !part_name_matches(basename(output->resolved))) {
        return true;
    }
    char *folder = path_parent(output->resolved, why);
    bool ok =
        folder != NULL && (!result_recognise(folder) ||
                           refuse(why, "-o %s is a part of the result %s", output->typed, folder));
    free(folder);
    return ok;
}

bool paths_check(const run_paths *paths, failure *why)
{
    written_path all[ROLE_COUNT] = {
        [ROLE_OUTPUT] = {"-o", paths->output->path, NULL},
        [ROLE_STATS] = {"--stats", paths->stats, NULL},
        [ROLE_REPORT] = {"--report", paths->report, NULL},
        [ROLE_CHECKPOINT] = {"--checkpoint", paths->checkpoint, NULL},
        [ROLE_SCRATCH] = {"--scratch", paths->scratch, NULL},
    };
    bool ok = true;
    for (path_role role = ROLE_OUTPUT; ok && role < ROLE_COUNT; role++) {
        ok = resolve(&all[role], role, why);
    }
    for (path_role first = ROLE_OUTPUT; first < ROLE_CHECKPOINT; first++) {
        for (path_role second = ROLE_OUTPUT; ok && second < ROLE_COUNT; second++) {
            ok = check_pair(all, first, second, why);
        }
    }
    ok = ok && check_not_part(&all[ROLE_OUTPUT], why) &&
         check_all_read(all, paths->inputs, "an input", why) &&
         check_read(all, paths->option_file, "an input", why) &&
         check_all_read(all, paths->dependencies, "a file that the job depends on", why) &&
         check_read(all, "/proc/self/exe", "this program", why) &&
         check_replaceable(&all[ROLE_STATS], paths_is_stats_file, why) &&
         check_replaceable(&all[ROLE_REPORT], paths_is_report_file, why);
    for (path_role role = ROLE_OUTPUT; role < ROLE_COUNT; role++) {
        free(all[role].resolved);
    }
    return ok;
}
