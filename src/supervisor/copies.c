#include "supervisor/copies.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"

static uint64_t hash_strings(const string_list *strings, uint64_t hash)
{
    for (size_t i = 0; i < strings->count; i++) {
        hash = hash_bytes(mr_string(strings->items[i]), hash);
    }
    return hash_bytes(mr_bytes_of(&strings->count, sizeof strings->count), hash);
}

static bool may_differ_between_ranks(const char *option_name)
{
    static const char *const NAMES[] = {"scratch", "memory", "stats", "report", "quiet"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(option_name, NAMES[i]) == 0) {
            return true;
        }
    }
    return false;
}

command_digest copies_digest(const char *job_name, const options *given, const string_list *inputs)
{
    const char *output = options_get(given, "output");
    char folder[PATH_MAX] = "";
    if ((output == NULL || output[0] != '/') && getcwd(folder, sizeof folder) == NULL) {
        folder[0] = '\0';
    }
    uint64_t place = hash_bytes(mr_string(folder), 0);
    uint64_t hash = hash_strings(inputs, hash_bytes(mr_string(job_name), place));
    for (size_t i = 0; i < given->count; i++) {
        const option *each = &given->items[i];
        if (!may_differ_between_ranks(each->spec.name)) {
            hash = hash_strings(&each->values, hash);
        }
    }
    return (command_digest){hash, output != NULL ? hash_bytes(mr_string(output), place) : 0};
}

static int compare_outputs(const void *left, const void *right)
{
    uint64_t a = ((const command_digest *)left)->output;
    uint64_t b = ((const command_digest *)right)->output;
    return (a > b) - (a < b);
}

copies_relation copies_compare(command_digest *all, uint32_t ranks, failure *why)
{
    qsort(all, ranks, sizeof *all, compare_outputs);
    bool same_command = true;
    bool own_outputs = all[0].output != 0;
    for (uint32_t i = 1; i < ranks; i++) {
        same_command &= all[i].command == all[0].command;
        own_outputs &= all[i].output != all[i - 1].output;
    }
    if (same_command) {
        return COPIES_ONE_JOB;
    }
    if (own_outputs) {
        return COPIES_SEPARATE_JOBS;
    }
    refuse(why,
           "the %u ranks differ in their arguments or working folders: give all the same"
           " command to run one job, or each its own -o to run separate jobs",
           ranks);
    return COPIES_CONFLICT;
}
