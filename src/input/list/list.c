#include "input/list/list.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"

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
    list->count++;
    return true;
}

void input_list_free(input_list *files)
{
    if (files == NULL) {
        return;
    }
    for (size_t i = 0; i < files->count; i++) {
        free((char *)files->files[i].path);
    }
    free(files->files);
    free(files->sites);
    string_list_free(&files->missing);
    free(files);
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
        uint64_t facts[] = {file->size, files->node_local ? 0 : file->newest};
        uint64_t stamp = hash_bytes(mr_bytes_of(facts, sizeof facts), file->fingerprint);
        ok = visit(context, file->path, stamp, why);
    }
    return ok;
}
