#include "result/commit/commit.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"
#include "result/array/array_writer.h"
#include "result/assemble/assembly.h"
#include "result/commit/folder.h"
#include "result/commit/join_text.h"
#include "result/commit/marker.h"
#include "result/commit/publish.h"
#include "result/commit/staging_dir.h"
#include "result/read/part_reader.h"
#include "result/read/reader.h"
#include "result/write/hdf5_writer.h"
#include "result/write/json_lines.h"

result_form commit_choose_form(const output_spec *output, const commit_request *request)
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

/* NULL for standard output. */
static const char *file_to_write(const staging_dir *staging)
{
    return staging->output->kind == OUTPUT_FILE ? staging->staged : NULL;
}

bool commit_choose_json_form(const part_merge_request *merging, const commit_request *request,
                             result_form *whole, failure *why)
{
    if (whole->stored.format != FORMAT_JSONL || request->json == JSON_ROWS_WRAPPED ||
        whole->schema.key != MR_BYTES || whole->schema.value != MR_NONE ||
        request->parts->summary.form != PART_ROWS) {
        return true;
    }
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
    if (!commit_choose_json_form(merging, request, &whole, why)) {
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

static result_schema schema_of_parts(const result_form *whole, part_form form)
{
    return form == PART_KEYED_LINES ? keyed_lines_schema(&whole->schema) : whole->schema;
}

part_file commit_part_file(const output_spec *output, const result_form *whole,
                           const finished_part *part)
{
    part_form form = part->summary.form;
    return (part_file){part->path, schema_of_parts(whole, form), part_storage(output, form),
                       .summary = part->summary};
}

part_file *commit_list_parts(const staging_dir *staging, const commit_request *request,
                             const result_form *whole, part_merge_request *merging, failure *why)
{
    part_file *parts = array_new(request->part_count, sizeof *parts, why);
    size_t count = 0;
    for (size_t i = 0; parts != NULL && i < request->part_count; i++) {
        if (request->parts[i].summary.rows > 0) {
            parts[count++] = commit_part_file(staging->output, whole, &request->parts[i]);
        }
    }
    result_schema schema = schema_of_parts(whole, request->parts->summary.form);
    *merging =
        (part_merge_request){parts, count, schema, request->memory, staging->path, request->stop};
    return parts;
}

static bool combine_parts(const staging_dir *staging, const commit_request *request,
                          result_form whole, failure *why)
{
    if (request->assembled != NULL) {
        return assembly_finish(request->assembled, request->origin, staging->staged, why);
    }
    part_merge_request merging;
    part_file *parts = commit_list_parts(staging, request, &whole, &merging, why);
    if (parts == NULL) {
        return false;
    }
    part_form form = request->parts->summary.form;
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
    result_form whole = commit_choose_form(output, request);
    if (output->kind == OUTPUT_PRINTED) {
        return combine_parts(staging, request, whole, why);
    }
    if (!output_check_schema(output, &whole.schema, why)) {
        return false;
    }
    bool staged = output->kind == OUTPUT_FOLDER ? folder_stage(staging, request, whole, why)
                                                : combine_parts(staging, request, whole, why) &&
                                                      file_sync(staging->staged, why);
    if (staged && output->kind == OUTPUT_FILE && output->format != FORMAT_HDF5) {
        marker_set(staging->staged);
    }
    if (!staged ||
        !publish_prepare(output, staging->staged, staging->template, staging->target, why) ||
        !lease_refresh(staging->held, why) || !interrupt_check_final(request->stop, why)) {
        return fail_within(why, "%s was not written", output->path);
    }
    return publish(output, staging->staged, staging->target, staging->aside, why);
}
