#include "input/list/list.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "input/array/collection.h"
#include "input/array/dataset_table.h"
#include "input/split.h"

int input_file_compare(const input_file *a, const input_file *b)
{
    return a->table != b->table ? (a->table > b->table) - (a->table < b->table)
                                : strcmp(a->path, b->path);
}

bool input_list_set_table_count(input_list *list, size_t count, failure *why)
{
    list->evidence = array_new(count, sizeof *list->evidence, why);
    list->table_count = list->evidence != NULL ? count : 0;
    return list->evidence != NULL;
}

bool input_list_add(input_list *list, const input_file *file, failure *why)
{
    input_file *files =
        array_grow(list->files, &list->capacity, list->count + 1, sizeof *files, why);
    if (files == NULL) {
        return false;
    }
    list->files = files;
    files[list->count] = *file;
    files[list->count].path = string_copy(file->path, why);
    if (files[list->count].path == NULL) {
        return false;
    }
    files[list->count].findings = files[list->count].index = (mr_bytes){0};
    return input_file_set_findings(&files[list->count++], file->findings, why);
}

void input_list_free(input_list *files)
{
    if (files == NULL) {
        return;
    }
    for (size_t i = 0; i < files->count; i++) {
        free((char *)files->files[i].path);
        free((char *)files->files[i].findings.data);
        free((char *)files->files[i].index.data);
    }
    for (size_t i = 0; i < files->table_count; i++) {
        table_evidence_free(&files->evidence[i]);
    }
    free(files->evidence);
    free(files->files);
    free(files->sites);
    buffer_free(&files->joined);
    string_list_free(&files->missing);
    free(files);
}

bool input_list_compare(input_list *files, const input_format *format, failure *why)
{
    bool ok = format->joins_datasets
                  ? collection_join(files->files, files->count, format, &files->joined, why)
                  : dataset_table_compare(files->files, files->count, why);
    for (size_t i = 0; i < files->count; i++) {
        input_file_set_findings(&files->files[i], (mr_bytes){0}, why);
    }
    return ok;
}

void input_list_take_joined(input_list *files, buffer *out)
{
    *out = files->joined;
    files->joined = (buffer){0};
}

uint64_t input_list_file_count(const input_list *files)
{
    return files->count;
}

uint64_t input_list_stored_bytes(const input_list *files)
{
    uint64_t total = 0;
    for (size_t i = 0; i < files->count; i++) {
        total += files->files[i].size;
    }
    return total;
}

uint64_t input_list_expected_bytes(const input_list *files)
{
    uint64_t total = 0;
    for (size_t i = 0; i < files->count; i++) {
        total += files->files[i].expected;
    }
    return total;
}

bool input_list_stamps(const input_list *files, input_stamp_fn *visit, void *context, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++) {
        const input_file *file = &files->files[i];
        /* Replicas were each written at their own time. */
        uint64_t facts[] = {file->size, files->node_local ? 0 : file->newest, file->table};
        uint64_t stamp = hash_bytes(mr_bytes_of(facts, sizeof facts), file->fingerprint);
        ok = visit(context, file->path, stamp, why);
    }
    return ok;
}

table_evidence *input_list_evidence(input_list *files, size_t table)
{
    return &files->evidence[table];
}

bool input_list_has_text_tables(const input_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->files[i].format == &TEXT_TABLE_FORMAT) {
            return true;
        }
    }
    return false;
}

uint64_t input_list_whole_table(const input_list *files, size_t table, uint32_t nodes, buffer *out)
{
    uint64_t bytes = 0;
    size_t end = 0;
    split_header header = {0};
    bool is_everywhere = true;
    for (size_t i = 0; i < files->count; i++) {
        const input_file *file = &files->files[i];
        if (file->table != table) {
            continue;
        }
        /* Stored columns can be compressed a thousandfold, but their rows are counted. */
        uint64_t values =
            file->format == &TYPED_TABLE_FORMAT ? file->extent * files->evidence[table].count : 0;
        bytes += max_u64(file->expected, values * sizeof(int64_t));
        header.file_count++;
        end = i + 1;
        for (uint32_t node = 0; files->site_count > 0 && node < nodes; node++) {
            is_everywhere &= input_list_site_has_node(files, file->site, node);
        }
    }
    if (is_everywhere && header.file_count > 0 && header.file_count <= SPLIT_MOST_FILES) {
        split_header_encode(&header, out);
        for (size_t i = end - header.file_count; i < end; i++) {
            split_file_encode(&files->files[i], out);
        }
    }
    return bytes;
}
