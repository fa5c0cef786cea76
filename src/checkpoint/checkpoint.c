#include "checkpoint/checkpoint.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/lease.h"
#include "checkpoint/identity.h"
#include "checkpoint/saved_segment.h"

#define STALE_SECONDS 15.0

struct checkpoint {
    char *folder; /* absolute, since other nodes may start elsewhere */
    const char *typed_folder;
    char *plan_path;
    lease *held;
    buffer identity;
    checkpoint_place place;
};

/* A user's "lease.2024" would be taken for a lease, and removed in the end. */
static bool check_lease_names(const char *folder, failure *why)
{
    string_list names = {0};
    bool ok = folder_list(folder, &names, why);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = path_within(folder, names.items[i], why);
        char start[2];
        ok = path != NULL &&
             (!lease_is_file_name(names.items[i]) ||
              *file_peek_text(path, start, sizeof start) == '{' || *start == '\0' ||
              refuse(why,
                     "%s has the name of a checkpoint's file, but is none: choose another folder",
                     path));
        free(path);
    }
    string_list_free(&names);
    return ok;
}

checkpoint *checkpoint_open(const char *folder, failure *why)
{
    checkpoint *saved = array_new(1, sizeof *saved, why);
    if (saved == NULL) {
        return NULL;
    }
    saved->typed_folder = folder;
    if (!folder_make_private(folder, why) || access(folder, W_OK | X_OK) != 0) {
        fail_errno(why, "cannot write in %s", folder);
        why->status = MR_REFUSED;
    } else if ((saved->folder = realpath(folder, NULL)) == NULL) {
        refuse_errno(why, "cannot use %s", folder);
    } else if (check_lease_names(folder, why) && file_sync_parent(saved->folder, why)) {
        saved->plan_path = string_format(why, "%s/" PLAN_NAME, saved->folder);
        saved->held = saved->plan_path != NULL ? lease_take(folder, STALE_SECONDS, why) : NULL;
    }
    if (saved->held == NULL) {
        fail_within(why, "--checkpoint");
        checkpoint_close(saved, false);
        return NULL;
    }
    saved->place = (checkpoint_place){saved->folder, lease_generation(saved->held), 0};
    return saved;
}

bool checkpoint_refresh(checkpoint *saved, failure *why)
{
    return lease_refresh(saved->held, why);
}

/* Drafts included. Any other name is not ours to remove. */
static bool is_saved_work(const char *name)
{
    static const char *const NAMES[] = {
        PLAN_NAME,
        PLAN_NAME ".stage",
        "[1-9]*-[0-9]*" SEGMENT_SUFFIX,
        "[1-9]*-[0-9]*-[0-9]*" PART_SUFFIX "*",
        "." PLAN_NAME ".*[0-9].tmp",
        ".[1-9]*-[0-9]*.mr*.[1-9]*.tmp",
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (fnmatch(NAMES[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool checkpoint_is_file_name(const char *name)
{
    return is_saved_work(name) || lease_is_file_name(name);
}

static bool remove_files(const char *folder, bool (*matches)(const char *name), failure *why)
{
    string_list names = {0};
    bool ok = folder_list(folder, &names, why);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (matches(names.items[i])) {
            char *path = string_format(why, "%s/%s", folder, names.items[i]);
            ok = path != NULL && (unlink(path) == 0 || errno == ENOENT ||
                                  fail_errno(why, "cannot remove %s", path));
            free(path);
        }
    }
    string_list_free(&names);
    return ok;
}

void checkpoint_close(checkpoint *saved, bool finished)
{
    if (saved == NULL) {
        return;
    }
    failure why = {0};
    bool unused = saved->held != NULL && access(saved->plan_path, F_OK) != 0;
    bool removing = (finished || unused) && lease_refresh(saved->held, &why) &&
                    remove_files(saved->folder, is_saved_work, &why);
    lease_release(saved->held);
    if (removing && remove_files(saved->folder, lease_is_file_name, &why) &&
        !file_is_same(saved->folder, ".")) {
        rmdir(saved->folder); /* it stays if it holds anything else */
    }
    if (finished && failure_is_set(&why)) {
        say("warning: the checkpoint stays behind: %s", why.message);
    }
    buffer_free(&saved->identity);
    free(saved->plan_path);
    free(saved->folder);
    free(saved);
}

static bool read_plan(checkpoint *saved, mr_bytes body, work_shape *shape, failure *why)
{
    cursor in = cursor_over(body);
    saved->place.plan_id = cursor_u64(&in);
    mr_bytes identity = cursor_bytes(&in);
    shape->split_size = cursor_u64(&in);
    shape->rank_share = cursor_u64(&in);
    shape->stream_memory = cursor_u64(&in);
    shape->splits = cursor_u32(&in);
    shape->partitions = cursor_u32(&in);
    mr_bytes boundaries = cursor_bytes(&in);
    buffer_append(&shape->boundaries, boundaries.data, boundaries.size);
    mr_bytes binding = cursor_bytes(&in);
    buffer_append(&shape->binding, binding.data, binding.size);
    in.failed |= shape->split_size == 0 || shape->partitions == 0;
    return cursor_check(&in, saved->plan_path, why) && buffer_check(&shape->boundaries, why) &&
           buffer_check(&shape->binding, why) &&
           (identity_compare(identity, buffer_bytes(&saved->identity), why) ||
            fail_within(why,
                        "cannot resume from %s (to start afresh, remove the file %s/" PLAN_NAME ")",
                        saved->typed_folder, saved->typed_folder));
}

bool checkpoint_load_plan(checkpoint *saved, const mr_job *job, const input_list *files,
                          work_shape *shape, bool *found, failure *why)
{
    buffer body = {0};
    file_header_state state = identity_encode(job, files, &saved->identity, why)
                                  ? file_header_load(saved->plan_path, &body, NULL, why)
                                  : FILE_HEADER_FAILED;
    *found = state == FILE_HEADER_WHOLE;
    if (state == FILE_HEADER_TORN && access(saved->plan_path, F_OK) == 0) {
        say("warning: %s is damaged, so the job starts afresh", saved->plan_path);
    }
    bool ok =
        *found ? read_plan(saved, buffer_bytes(&body), shape, why) : state == FILE_HEADER_TORN;
    buffer_free(&body);
    return ok;
}

bool checkpoint_save_plan(checkpoint *saved, const work_shape *shape, failure *why)
{
    double moment = clock_now();
    saved->place.plan_id =
        hash_bytes(mr_bytes_of(&moment, sizeof moment),
                   hash_bytes(buffer_bytes(&saved->identity), saved->place.generation));
    buffer body = {0};
    buffer_put_u64(&body, saved->place.plan_id);
    buffer_put_bytes(&body, buffer_bytes(&saved->identity));
    buffer_put_u64(&body, shape->split_size);
    buffer_put_u64(&body, shape->rank_share);
    buffer_put_u64(&body, shape->stream_memory);
    buffer_put_u64(&body, shape->splits);
    buffer_put_u64(&body, shape->partitions);
    buffer_put_bytes(&body, buffer_bytes(&shape->boundaries));
    buffer_put_bytes(&body, buffer_bytes(&shape->binding));
    bool ok = remove_files(saved->folder, is_saved_work, why) &&
              file_header_save(saved->plan_path, &body, why);
    buffer_free(&body);
    return ok;
}

const checkpoint_place *checkpoint_get_place(const checkpoint *saved)
{
    return &saved->place;
}

static bool visit_segment(uint64_t plan_id, const char *path, const saved_work_visitor *visitor,
                          failure *why)
{
    segment_listing listing = {0};
    file_header_state state = segment_read_listing(path, plan_id, &listing, NULL, why);
    bool ok = state == FILE_HEADER_WHOLE
                  ? visitor->segment(visitor->context, path, (void *)listing.splits.data,
                                     listing.splits.size / sizeof(uint32_t), why)
                  : state == FILE_HEADER_TORN;
    segment_listing_free(&listing);
    return ok;
}

/* Cuts `path` down to that of the part. */
static bool visit_commit_marker(const checkpoint *saved, char *path,
                                const saved_work_visitor *visitor, failure *why)
{
    buffer body = {0};
    file_header_state state = file_header_load(path, &body, NULL, why);
    cursor in = cursor_over(buffer_bytes(&body));
    bool ours = cursor_u64(&in) == saved->place.plan_id;
    uint32_t partition = cursor_u32(&in);
    path[strlen(path) - strlen(COMMIT_MARKER_SUFFIX)] = '\0';
    bool ok = state == FILE_HEADER_WHOLE && ours && !in.failed
                  ? visitor->part(visitor->context, path, partition, in.rest, why)
                  : state != FILE_HEADER_FAILED;
    buffer_free(&body);
    return ok;
}

bool checkpoint_visit(const checkpoint *saved, const saved_work_visitor *visitor, failure *why)
{
    string_list names = {0};
    bool ok = folder_list(saved->folder, &names, why);
    string_list_sort(&names);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = string_format(why, "%s/%s", saved->folder, names.items[i]);
        ok = path != NULL;
        if (ok && string_ends_with(path, SEGMENT_SUFFIX)) {
            ok = visit_segment(saved->place.plan_id, path, visitor, why);
        } else if (ok && string_ends_with(path, COMMIT_MARKER_SUFFIX)) {
            ok = visit_commit_marker(saved, path, visitor, why);
        }
        free(path);
    }
    string_list_free(&names);
    return ok;
}

char *checkpoint_name_part(const checkpoint_place *place, uint32_t pass, uint32_t attempt,
                           failure *why)
{
    return string_format(why, "%s/%" PRIu64 "-%" PRIu32 "-%" PRIu32 PART_SUFFIX, place->folder,
                         place->generation, pass, attempt);
}

bool checkpoint_save_commit_marker(const checkpoint_place *place, const char *part_path,
                                   uint32_t partition, mr_bytes report, failure *why)
{
    buffer body = {0};
    buffer_put_u64(&body, place->plan_id);
    buffer_put_u64(&body, partition);
    buffer_append(&body, report.data, report.size);
    char *path = string_format(why, "%s" COMMIT_MARKER_SUFFIX, part_path);
    bool ok = path != NULL && file_header_save(path, &body, why);
    free(path);
    buffer_free(&body);
    return ok;
}
