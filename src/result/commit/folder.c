#include "result/commit/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/json.h"
#include "base/new_file.h"
#include "base/permissions.h"
#include "result/read/part_reader.h"

/* With the number of a pass, the folder in which ranks name their parts. */
#define NAMED_PREFIX "result-parts-"

/* A link never replaces a file, so an attempt that was given up can harm nothing, however late. */
void staging_dir_name_part(const output_spec *output, part_place place, bool keep, char **path)
{
    failure ignored = {0};
    part_name name = part_name_of(place.partition, part_storage(output, PART_FINAL));
    char *template = path_within(place.staging_path, TEMPLATE_NAME, &ignored);
    char *folder =
        string_format(&ignored, "%s/" NAMED_PREFIX "%" PRIu32, place.staging_path, place.pass);
    char *named = folder != NULL ? path_within(folder, name.text, &ignored) : NULL;
    if (template != NULL && named != NULL) {
        permissions_copy(template, *path);
        if (link(*path, named) == 0 ||
            (errno == ENOENT && folder_make(folder, &ignored) && link(*path, named) == 0)) {
            if (!keep) {
                unlink(*path); /* or else it goes with the staging directory */
            }
            free(*path);
            *path = named;
            named = NULL;
        }
    }
    free(named);
    free(folder);
    free(template);
}

static bool is_named(const staging_dir *staging, const finished_part *part)
{
    size_t length = strlen(staging->path);
    return strncmp(part->path, staging->path, length) == 0 &&
           strncmp(part->path + length, "/" NAMED_PREFIX, strlen("/" NAMED_PREFIX)) == 0;
}

static bool take_named_parts(const staging_dir *staging, const commit_request *request,
                             failure *why)
{
    for (size_t i = 0; i < request->part_count; i++) {
        if (is_named(staging, &request->parts[i])) {
            char *folder = path_parent(request->parts[i].path, why);
            bool ok = folder != NULL && (rename(folder, staging->staged) == 0 ||
                                         fail_errno(why, "cannot move %s", folder));
            free(folder);
            return ok;
        }
    }
    return folder_make(staging->staged, why);
}

static bool copy_part(const finished_part *part, const char *path, failure *why)
{
    enum {
        STEP = 1 * MIB
    };
    int fd = open(part->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", part->path);
    }
    new_file copy = {0};
    writeback recent = {0};
    char *block = array_new(STEP, 1, why);
    bool ok = block != NULL && new_file_create(&copy, path, &recent, why);
    for (uint64_t done = 0; ok && done < part->summary.bytes; done += STEP) {
        size_t size = min_u64(STEP, part->summary.bytes - done);
        ok = file_read_at(fd, block, size, done, part->path, why) &&
             new_file_write_at(&copy, block, size, done, why);
    }
    ok = ok && new_file_finish(&copy, why) && file_sync(path, why);
    new_file_abandon(&copy);
    writeback_free(&recent);
    free(block);
    close(fd);
    return ok;
}

/* The name may be held by an attempt that was not accepted. */
static bool move_part(const staging_dir *staging, const finished_part *part, bool keep,
                      part_name name, failure *why)
{
    part_file file = {.path = part->path, .summary = part->summary};
    char *path = path_within(staging->staged, name.text, why);
    if (path != NULL && keep) {
        unlink(path);
    }
    bool ok = path != NULL && part_check_size(&file, why) &&
              ((keep ? link(part->path, path) : rename(part->path, path)) == 0 ||
               copy_part(part, path, why));
    if (ok) {
        permissions_copy(staging->template, path);
    }
    free(path);
    return ok;
}

bool folder_stage(const staging_dir *staging, const commit_request *request, result_form whole,
                  failure *why)
{
    json_t *described = manifest_start(&whole.schema, whole.stored, request->origin);
    bool ok = take_named_parts(staging, request, why);
    for (size_t i = 0; ok && i < request->part_count; i++) {
        const finished_part *part = &request->parts[i];
        part_name name = part_name_of(i, whole.stored);
        ok =
            interrupt_check(request->stop, why) &&
            (is_named(staging, part) || move_part(staging, part, request->keep_parts, name, why)) &&
            manifest_add_part(described, name.text, &part->summary, why);
    }
    if (ok && whole.stored.is_hadoop) {
        char *success = path_within(staging->staged, SUCCESS_NAME, why);
        ok = success != NULL && file_replace_private(success, mr_string(""), why);
        free(success);
    }
    /* Saving the manifest syncs the folder too. */
    const char *name = whole.stored.is_hadoop ? HIDDEN_MANIFEST_NAME : MANIFEST_NAME;
    char *path = ok ? path_within(staging->staged, name, why) : NULL;
    buffer text = {0};
    ok = path != NULL && json_format(described, &text, why) &&
         file_replace_private(path, buffer_bytes(&text), why);
    buffer_free(&text);
    free(path);
    json_decref(described);
    return ok;
}
