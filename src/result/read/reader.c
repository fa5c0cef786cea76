#include "result/read/reader.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/file_alias.h"
#include "hdf5/file.h"
#include "result/read/part_reader.h"

struct result {
    manifest described;
    result_schema schema; /* of the rows as they are read */
    part_file *parts;
    string_list paths;
};

void result_skip_exit_cleanup(void)
{
    h5_skip_exit_cleanup();
}

static char *find_manifest(const char *folder, failure *why)
{
    char *usual = path_within(folder, MANIFEST_NAME, why);
    char *success = path_within(folder, SUCCESS_NAME, why);
    bool is_hidden =
        usual != NULL && success != NULL && access(usual, F_OK) != 0 && access(success, F_OK) == 0;
    free(success);
    if (!is_hidden) {
        return usual;
    }
    free(usual);
    return path_within(folder, HIDDEN_MANIFEST_NAME, why);
}

bool result_recognise(const char *path)
{
    failure ignored = {0};
    if (h5_has_signature(path, &ignored)) {
        return hdf5_recognise(path);
    }
    char start[4096];
    char *manifest_path = find_manifest(path, &ignored);
    bool found = manifest_path != NULL &&
                 manifest_recognise(file_peek(manifest_path, start, sizeof start, &ignored));
    free(manifest_path);
    return found;
}

static bool load_manifest(const char *folder, manifest *described, failure *why)
{
    char *path = find_manifest(folder, why);
    if (path == NULL) {
        return false;
    }
    buffer text = {0};
    struct stat status;
    bool ok = stat(path, &status) == 0 ? S_ISREG(status.st_mode) : errno != ENOENT;
    ok = (ok || refuse(why, "%s is not a Millrace result: it has no " MANIFEST_NAME, folder)) &&
         file_load(path, &text, why) &&
         (manifest_recognise(buffer_bytes(&text)) ||
          refuse(why,
                 "%s is not a Millrace result: its " MANIFEST_NAME
                 " is damaged, or another program's",
                 folder)) &&
         manifest_parse(buffer_bytes(&text), path, described, why);
    buffer_free(&text);
    free(path);
    return ok;
}

static bool list_folder(result *opened, const char *folder, failure *why)
{
    bool ok = load_manifest(folder, &opened->described, why);
    for (size_t i = 0; ok && i < opened->described.part_count; i++) {
        char *path = path_within(folder, part_name_of(i, opened->described.stored).text, why);
        ok = path != NULL && string_list_add(&opened->paths, path, why);
        free(path);
    }
    return ok;
}

static bool list_parts(result *opened, const char *path, failure *why)
{
    struct stat status;
    if (stat(file_location(path), &status) != 0 || access(file_location(path), R_OK) != 0) {
        return refuse_errno(why, "cannot read %s", path);
    }
    if (S_ISDIR(status.st_mode)) {
        return list_folder(opened, path, why);
    }
    if (!h5_has_signature(path, why)) {
        return refuse(why,
                      "%s is not a Millrace result in HDF5 or a folder of parts; `millrace select` "
                      "prints a table that is one text or Parquet file",
                      path);
    }
    if (!hdf5_read_manifest(path, &opened->described, why)) {
        return false;
    }
    opened->described.parts[0].bytes = (uint64_t)status.st_size;
    return string_list_add(&opened->paths, path, why);
}

static bool check_parts(result *opened, failure *why)
{
    const manifest *described = &opened->described;
    bool only_lines = false;
    for (size_t i = 0; i < described->part_count; i++) {
        only_lines |= described->parts[i].split == SPLIT_UNKNOWN;
    }
    opened->schema =
        only_lines ? (result_schema){.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_CUSTOM}
                   : described->schema;
    opened->parts = array_new(described->part_count, sizeof *opened->parts, why);
    bool ok = opened->parts != NULL;
    for (size_t i = 0; ok && i < described->part_count; i++) {
        opened->parts[i] = (part_file){opened->paths.items[i], opened->schema, described->stored,
                                       .summary = described->parts[i]};
        ok = part_check_size(&opened->parts[i], why);
    }
    return ok;
}

result *result_open(const char *path, failure *why)
{
    result *opened = array_new(1, sizeof *opened, why);
    if (opened != NULL && list_parts(opened, path, why) && check_parts(opened, why)) {
        return opened;
    }
    result_close(opened);
    return NULL;
}

void result_close(result *opened)
{
    if (opened != NULL) {
        manifest_free(&opened->described);
        string_list_free(&opened->paths);
        free(opened->parts);
        free(opened);
    }
}

result_schema result_get_schema(const result *opened)
{
    return opened->schema;
}

const provenance *result_get_provenance(const result *opened)
{
    return &opened->described.origin;
}

uint64_t result_row_count(const result *opened)
{
    return opened->described.rows;
}

const json_t *result_get_manifest(const result *opened)
{
    return opened->described.json;
}

size_t result_part_count(const result *opened)
{
    return opened->described.part_count;
}

const part_file *result_get_part(const result *opened, size_t index)
{
    return &opened->parts[index];
}

uint64_t result_byte_count(const result *opened)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < opened->described.part_count; i++) {
        bytes += opened->parts[i].summary.bytes;
    }
    return bytes;
}

bool result_verify_part(const result *opened, size_t index, failure *why)
{
    const part_file *part = &opened->parts[index];
    manifest own = {0};
    bool ok = part->stored.format != FORMAT_HDF5 || hdf5_read_manifest(part->path, &own, why);
    ok = ok && (own.json == NULL || schema_equal(&own.schema.table, &part->schema.table) ||
                fail(why, "%s is damaged: its columns are not those of the manifest", part->path));
    manifest_free(&own);
    return ok && part_check_rows(part, why);
}

/* /tmp is often memory, and /var/tmp is not. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    if (folder != NULL && folder[0] != '\0') {
        return folder;
    }
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

part_merge_request result_all_parts(const result *opened, size_t memory, const char *spill_folder)
{
    return (part_merge_request){opened->parts,
                                opened->described.part_count,
                                opened->schema,
                                memory,
                                spill_folder != NULL ? spill_folder : temporary_folder(),
                                NULL};
}

batch_source *result_read_batches(const result *opened, size_t memory, const char *spill_folder,
                                  failure *why)
{
    part_merge_request request = result_all_parts(opened, memory, spill_folder);
    return part_merge_batches(&request, why);
}
