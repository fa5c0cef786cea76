#include "result/commit/staging_dir.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "result/commit/publish.h"

#define STAGED_NAME "result"
#define ASIDE_NAME "result.earlier"
#define UNIQUE_SUFFIX "XXXXXX"

/* Long, since a suspended job refreshes nothing, and all that waiting costs is disk space. A run
 * that died on this host is recognised at once. */
static const double stale_seconds = 6 * 60 * 60;

/* A new staging directory has no lease for a moment. */
static const double unclaimed_seconds = 60;

/* All staging directories for one output start alike. A long name is replaced by its hash. */
static char *name_prefix(const char *target, failure *why)
{
    enum {
        LONGEST_NAME = 100
    };
    if (target == NULL) {
        return string_format(why, ".millrace-%ju-", (uintmax_t)getuid());
    }
    const char *name = strrchr(target, '/') + 1;
    if (strlen(name) <= LONGEST_NAME) {
        return string_format(why, ".%s.millrace-", name);
    }
    return string_format(why, ".%016" PRIx64 ".millrace-", hash_bytes(mr_string(name), 0));
}

static bool is_abandoned(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
        return false;
    }
    lease_state state = lease_inspect(path, stale_seconds);
    return state == LEASE_LAPSED ||
           (state == LEASE_NONE && difftime(time(NULL), status.st_mtime) > unclaimed_seconds);
}

/* A replaced result loses its name first, so that half of one can never be put back. */
static void remove_folder(const char *path, const char *aside)
{
    failure ignored = {0}; /* the next run clears away what stays */
    char *discarded = aside != NULL ? string_format(&ignored, "%s.discarded", aside) : NULL;
    if (discarded != NULL) {
        rename(aside, discarded);
    }
    free(discarded);
    file_remove_tree(path, &ignored);
}

/* Fails only where an earlier result lies there and cannot be put back. */
static bool clear_if_abandoned(const char *path, const char *target, failure *why)
{
    if (!is_abandoned(path)) {
        return true;
    }
    /* The lease is not taken first: that needs space, and this folder may have filled the disk. */
    char *aside = string_format(why, "%s/" ASIDE_NAME, path);
    char *staged = string_format(why, "%s/" STAGED_NAME, path);
    bool ok =
        aside != NULL && staged != NULL && (target == NULL || publish_recover(target, aside, why));
    if (ok && target != NULL && path_is_within(path, target)) {
        publish_roll_back(staged, target);
    }
    free(staged);
    if (ok) {
        remove_folder(path, aside);
    }
    free(aside);
    return ok;
}

static bool clear_abandoned(const char *parent, const char *prefix, const char *target,
                            failure *why)
{
    failure ignored = {0}; /* a folder may be writable without being readable */
    string_list names = {0};
    folder_list(parent, &names, &ignored);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        if (strncmp(name, prefix, strlen(prefix)) == 0 &&
            strlen(name) == strlen(prefix) + strlen(UNIQUE_SUFFIX)) {
            char *path = string_format(why, "%s/%s", parent, name);
            ok = path != NULL && clear_if_abandoned(path, target, why);
            free(path);
        }
    }
    string_list_free(&names);
    return ok;
}

static bool make_folder(staging_dir *staging, const char *parent, const char *prefix, failure *why)
{
    char *path = string_format(why, "%s/%s" UNIQUE_SUFFIX, parent[1] != '\0' ? parent : "", prefix);
    if (path == NULL) {
        return false;
    }
    if (mkdtemp(path) == NULL) {
        failure_set(why, errno == ENOSPC || errno == EDQUOT ? MR_FAILED : MR_REFUSED, errno,
                    "cannot write %s", staging->target != NULL ? staging->output->path : parent);
        free(path);
        return false;
    }
    staging->path = path;
    staging->staged = string_format(why, "%s/" STAGED_NAME, path);
    staging->aside = string_format(why, "%s/" ASIDE_NAME, path);
    staging->held = lease_take(path, stale_seconds, why);
    return staging->staged != NULL && staging->aside != NULL && staging->held != NULL;
}

static char *find_parent(staging_dir *staging, const char *fallback_parent, failure *why)
{
    if (staging->output->kind != OUTPUT_PRINTED) {
        staging->target = path_resolve(staging->output->path, why);
        return staging->target != NULL ? path_parent(staging->target, why) : NULL;
    }
    char *parent = realpath(fallback_parent, NULL);
    if (parent == NULL) {
        refuse_errno(why, "cannot write in %s", fallback_parent);
    }
    return parent;
}

static bool open_for_output(staging_dir *staging, const char *parent, const char *prefix,
                            failure *why)
{
    const char *target = staging->target;
    if (!clear_abandoned(target, prefix, target, why) ||
        !publish_check(staging->output, target, why)) {
        return false;
    }
    if (publish_is_vacant(target)) {
        return make_folder(staging, target, prefix, why);
    }
    /* Another run that made the parents removes them if it fails, perhaps just now. */
    failure attempt_failure = {0};
    for (int attempt = 0; attempt < 3 && staging->path == NULL; attempt++) {
        failure_clear(&attempt_failure);
        if (!folder_make_parents(target, &staging->made, &attempt_failure)) {
            attempt_failure.status = MR_REFUSED;
            fail_within(&attempt_failure, "cannot write %s", staging->output->path);
        } else if (make_folder(staging, parent, prefix, &attempt_failure)) {
            return true;
        }
    }
    return fail_as(why, &attempt_failure);
}

staging_dir *staging_dir_open(const output_spec *output, const char *fallback_parent, failure *why)
{
    staging_dir *staging = array_new(1, sizeof *staging, why);
    if (staging == NULL) {
        return NULL;
    }
    staging->output = output;
    char *parent = find_parent(staging, fallback_parent, why);
    char *prefix = parent != NULL ? name_prefix(staging->target, why) : NULL;
    bool ok = prefix != NULL && clear_abandoned(parent, prefix, staging->target, why) &&
              (staging->target != NULL ? open_for_output(staging, parent, prefix, why)
                                       : make_folder(staging, parent, prefix, why));
    if (ok && staging->target != NULL) {
        staging->template = path_within(staging->path, TEMPLATE_NAME, why);
        ok = staging->template != NULL &&
             publish_make_template(output, staging->template, staging->target, why);
    }
    free(prefix);
    free(parent);
    if (!ok) {
        staging_dir_close(staging);
        return NULL;
    }
    return staging;
}

const char *staging_dir_path(const staging_dir *staging)
{
    return staging->path;
}

bool staging_dir_replaces(const staging_dir *staging)
{
    return staging->target != NULL && access(staging->target, F_OK) == 0 &&
           !publish_is_vacant(staging->target);
}

void staging_dir_refresh(staging_dir *staging)
{
    failure ignored = {0}; /* the commit asks again */
    lease_refresh(staging->held, &ignored);
}

void staging_dir_close(staging_dir *staging)
{
    if (staging == NULL) {
        return;
    }
    failure ignored = {0};
    lease_release(staging->held);
    if (staging->path != NULL && (staging->target == NULL || staging->aside == NULL ||
                                  publish_recover(staging->target, staging->aside, &ignored))) {
        remove_folder(staging->path, staging->aside);
    }
    for (size_t i = staging->made.count; i > 0; i--) {
        rmdir(staging->made.items[i - 1]); /* it stays if it holds the result, or anything else */
    }
    string_list_free(&staging->made);
    free(staging->template);
    free(staging->aside);
    free(staging->staged);
    free(staging->path);
    free(staging->target);
    free(staging);
}
