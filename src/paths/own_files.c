/* Telling the files that a run writes from its input. */
#include "paths/paths.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"
#include "checkpoint/checkpoint.h"
#include "result/commit/marker.h"

static const off_t largest_stats = 256 * MIB;

static bool is_empty(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
}

bool paths_is_stats_file(const char *path)
{
    static const char *const members[] = {"job", "seconds", "output_rows", "workers_lost"};
    char start[256];
    mr_bytes head = file_peek(path, start, sizeof start, &(failure){0});
    struct stat status;
    if (memmem(head.data, head.size, "\"job\":", strlen("\"job\":")) == NULL ||
        stat(path, &status) != 0 || status.st_size > largest_stats) {
        return is_empty(path);
    }
    json_t *stats = json_load_file(path, 0, NULL);
    bool found = true;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        found = found && json_object_get(stats, members[i]) != NULL;
    }
    json_decref(stats);
    return found;
}

bool paths_is_report_file(const char *path)
{
    static const char opening[] = "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
                                  "<meta http-equiv=Content-Security-Policy content=\"default-src "
                                  "'none'; style-src 'unsafe-inline'\">\n";
    char start[sizeof opening - 1];
    return mr_equal(file_peek(path, start, sizeof start, &(failure){0}), mr_string(opening)) ||
           is_empty(path);
}

/* A path that the run replaces, and that exists already. */
typedef struct replaced_path {
    const char *option;
    const char *path;
    bool (*is_own)(const char *path);
    struct stat status;
} replaced_path;

typedef struct own_files {
    replaced_path replaced[3];
    size_t count;
    const char *checkpoint;
} own_files;

static void add_replaced(own_files *own, const char *name, const char *path,
                         bool (*is_own)(const char *path))
{
    replaced_path found = {.option = name, .path = path, .is_own = is_own};
    /* A link to a stream, such as /dev/stdout, leads to a file that the shell chose. */
    if (path != NULL && stat(path, &found.status) == 0 &&
        !(S_ISREG(found.status.st_mode) && file_is_stream(path))) {
        own->replaced[own->count++] = found;
    }
}

static bool is_in_checkpoint(const own_files *own, const char *path, failure *why)
{
    if (own->checkpoint == NULL || !checkpoint_is_file_name(basename(path))) {
        return false;
    }
    char *parent = path_parent(path, why);
    bool found = parent != NULL && file_is_same(parent, own->checkpoint);
    free(parent);
    return found;
}

static bool is_own_file(const void *context, const char *path, const struct stat *status,
                        bool is_named, failure *why)
{
    const own_files *own = context;
    for (size_t i = 0; i < own->count; i++) {
        const replaced_path *written = &own->replaced[i];
        bool is_folder = S_ISDIR(written->status.st_mode);
        bool is_same =
            status->st_dev == written->status.st_dev && status->st_ino == written->status.st_ino;
        if (is_named && (is_same || (is_folder && file_is_inside(path, written->path)))) {
            return refuse(why, "%s is an input, and %s %s would replace it", path, written->option,
                          written->path);
        }
        if (is_same) {
            /* An output folder that held anything but a result has been refused already. */
            return !S_ISREG(status->st_mode) || written->is_own(path) ||
                   refuse(why,
                          "%s is an input, and %s %s would replace it; if it is an earlier result, "
                          "remove it or leave it out with --exclude",
                          path, written->option, written->path);
        }
    }
    return is_in_checkpoint(own, path, why);
}

input_list *paths_list_inputs(const settings *config, note_sink notes, failure *why)
{
    own_files own = {.checkpoint = config->checkpoint};
    add_replaced(&own, "-o", config->output.path, marker_is_result);
    add_replaced(&own, "--stats", config->stats, paths_is_stats_file);
    add_replaced(&own, "--report", config->report, paths_is_report_file);
    input_selection selection = config->selection;
    selection.own = &(own_file_test){is_own_file, &own};
    return input_list_make(&selection, &config->format, notes, why);
}
