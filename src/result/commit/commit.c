#include "result/commit/commit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/json.h"
#include "base/new_file.h"
#include "result/array/array_writer.h"
#include "result/commit/join_text.h"
#include "result/commit/marker.h"
#include "result/commit/publish.h"
#include "result/commit/staging_dir.h"
#include "result/read/part_reader.h"
#include "result/read/reader.h"
#include "result/write/hdf5_writer.h"
#include "result/write/json_lines.h"

/* The result's order and layout, which depend on what its parts turned out to hold. */
typedef struct result_form {
    result_schema schema;
    storage stored;
} result_form;

static result_form choose_form(const output_spec *output, const commit_request *request)
{
    result_form whole = {request->schema, part_storage(output, PART_FINAL)};
    bool holds_nul = false;
    bool only_lines = false;
    for (size_t i = 0; i < request->part_count; i++) {
        const part_summary *summary = &request->parts[i].summary;
        holds_nul |= summary->holds_nul;
        only_lines |= summary->split == SPLIT_UNKNOWN && output->kind == OUTPUT_FOLDER;
        if (summary->unordered || only_lines) {
            whole.schema.order = ORDER_CUSTOM;
        }
    }
    if (holds_nul && output->kind == OUTPUT_FILE) {
        whole.stored.layout = LAYOUT_PACKED;
    }
    if (holds_nul) {
        note(request->notes, NOTE_WARNING, "layout",
             "HDF5 strings cannot hold a NUL byte, so %s%s the packed layout (data and offsets)",
             output->path, output->kind == OUTPUT_FILE ? " has" : " has parts in");
    }
    if (only_lines) {
        note(request->notes, NOTE_WARNING, "format",
             "tabs or line ends within rows hide where the keys of %s end, so it reads back as "
             "plain lines, part by part; --format jsonl keeps such rows exact",
             output->path);
    }
    return whole;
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

static bool place_part(const finished_part *part, bool keep, const char *path, failure *why)
{
    part_file file = {.path = part->path, .summary = part->summary};
    return part_check_size(&file, why) &&
           ((keep ? link(part->path, path) : rename(part->path, path)) == 0 ||
            copy_part(part, path, why));
}

static bool stage_folder(const staging_dir *staging, const commit_request *request,
                         result_form whole, failure *why)
{
    json_t *described = manifest_start(&whole.schema, whole.stored, request->origin);
    bool ok = folder_make(staging->staged, why);
    for (size_t i = 0; ok && i < request->part_count; i++) {
        part_name name = part_name_of(i, whole.stored);
        char *path = string_format(why, "%s/%s", staging->staged, name.text);
        ok = path != NULL && interrupt_check(request->stop, why) &&
             place_part(&request->parts[i], request->keep_parts, path, why) &&
             manifest_add_part(described, name.text, &request->parts[i].summary, why);
        free(path);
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

/* NULL for standard output. */
static const char *file_to_write(const staging_dir *staging)
{
    return staging->output->kind == OUTPUT_FILE ? staging->staged : NULL;
}

/* Lines that are JSON already are written as the text that they are. */
static bool choose_json_form(const part_merge_request *merging, const commit_request *request,
                             result_form *whole, failure *why)
{
    /* Order does not matter here, and reading the parts in turn costs least. */
    part_merge_request in_turn = *merging;
    in_turn.schema.order = ORDER_CUSTOM;
    merge *rows = part_merge(&in_turn, why);
    bool found = false;
    bool ok =
        rows != NULL && json_lines_detect(rows, request->json == JSON_ROWS_EXPECTED, &found, why);
    merge_close(rows);
    whole->stored.format = found ? FORMAT_TEXT : FORMAT_JSONL;
    return ok;
}

static bool merge_rows(const staging_dir *staging, const commit_request *request, result_form whole,
                       const part_merge_request *merging, failure *why)
{
    bool may_be_json = whole.stored.format == FORMAT_JSONL && request->json != JSON_ROWS_WRAPPED &&
                       whole.schema.key == MR_BYTES && whole.schema.value == MR_NONE;
    if (may_be_json && !choose_json_form(merging, request, &whole, why)) {
        return false;
    }
    writer_settings settings = {whole.schema, whole.stored, staging->output->kind, PART_FINAL,
                                request->memory / 2};
    return format_write_all(merging, &settings, file_to_write(staging), request->origin, why);
}

/* Formats of rows are written from the array file, as `cat` would. */
static bool write_arrays(const staging_dir *staging, const commit_request *request,
                         result_form whole, part_merge_request *merging, failure *why)
{
    if (whole.stored.format == FORMAT_HDF5) {
        return array_write_all(merging, &request->arrays, whole.stored.compress, staging->staged,
                               request->origin, why);
    }
    char *path = string_format(why, "%s/result-arrays", staging->path);
    result *arrays = path != NULL && array_write_all(merging, &request->arrays, false, path,
                                                     request->origin, why)
                         ? result_open(path, why)
                         : NULL;
    free(path);
    if (arrays == NULL) {
        return false;
    }
    merging->parts = result_get_part(arrays, 0);
    merging->part_count = 1;
    merging->schema = whole.schema = result_get_schema(arrays);
    bool ok = merge_rows(staging, request, whole, merging, why);
    result_close(arrays);
    return ok;
}

static bool combine_parts(const staging_dir *staging, const commit_request *request,
                          result_form whole, failure *why)
{
    part_file *parts = array_new(request->part_count, sizeof *parts, why);
    if (parts == NULL) {
        return false;
    }
    part_form form = request->parts[0].summary.form;
    result_schema schema =
        form == PART_KEYED_LINES ? keyed_lines_schema(&whole.schema) : whole.schema;
    size_t count = 0;
    for (size_t i = 0; i < request->part_count; i++) {
        const finished_part *part = &request->parts[i];
        if (part->summary.rows > 0) {
            parts[count++] =
                (part_file){part->path, schema, part_storage(staging->output, form), part->summary};
        }
    }
    part_merge_request merging = {parts,           count,         schema,
                                  request->memory, staging->path, request->stop};
    writer_settings settings = {whole.schema, whole.stored, staging->output->kind, PART_FINAL, 0};
    hdf5_settings hdf5 = {.schema = whole.schema, .stored = whole.stored, .is_result = true};
    bool ok = request->arrays.count > 0 ? write_arrays(staging, request, whole, &merging, why)
              : whole.stored.format == FORMAT_HDF5
                  ? hdf5_write_all(&merging, &hdf5, staging->staged, request->origin,
                                   &(part_summary){0}, why)
              : form == PART_ROWS ? merge_rows(staging, request, whole, &merging, why)
                                  : join_text(&merging, &settings, file_to_write(staging), why);
    free(parts);
    return ok;
}

bool staging_dir_commit(staging_dir *staging, const commit_request *request, failure *why)
{
    const output_spec *output = staging->output;
    result_form whole = choose_form(output, request);
    if (output->kind == OUTPUT_PRINTED) {
        return combine_parts(staging, request, whole, why);
    }
    if (!output_check_schema(output, &whole.schema, why)) {
        return false;
    }
    bool staged = output->kind == OUTPUT_FOLDER ? stage_folder(staging, request, whole, why)
                                                : combine_parts(staging, request, whole, why) &&
                                                      file_sync(staging->staged, why);
    if (staged && output->kind == OUTPUT_FILE && output->format != FORMAT_HDF5) {
        marker_set(staging->staged);
    }
    if (!staged || !publish_prepare(output, staging->staged, staging->target, why) ||
        !lease_refresh(staging->held, why) || !interrupt_check_final(request->stop, why)) {
        return fail_within(why, "%s was not written", output->path);
    }
    return publish(output, staging->staged, staging->target, staging->aside, why);
}
