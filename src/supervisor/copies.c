#include "supervisor/copies.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"

typedef struct digest {
    uint64_t command;
    uint64_t output; /* 0 if the rows are printed */
} digest;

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

static digest digest_of(job_command command)
{
    const char *output = options_get(command.given, "output");
    char folder[PATH_MAX] = "";
    if ((output == NULL || output[0] != '/') && getcwd(folder, sizeof folder) == NULL) {
        folder[0] = '\0';
    }
    uint64_t place = hash_bytes(mr_string(folder), 0);
    uint64_t hash = hash_strings(command.inputs, hash_bytes(mr_string(command.name), place));
    for (size_t i = 0; i < command.given->count; i++) {
        const option *each = &command.given->items[i];
        if (!may_differ_between_ranks(each->spec.name)) {
            hash = hash_strings(&each->values, hash);
        }
    }
    return (digest){hash, output != NULL ? hash_bytes(mr_string(output), place) : 0};
}

static int compare_outputs(const void *left, const void *right)
{
    uint64_t a = ((const digest *)left)->output;
    uint64_t b = ((const digest *)right)->output;
    return (a > b) - (a < b);
}

static copies_relation relation_of(digest *all, uint32_t ranks)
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
    return own_outputs ? COPIES_SEPARATE_JOBS : COPIES_CONFLICT;
}

bool copies_compare(job_command command, comm_handle world, uint32_t ranks,
                    copies_relation *relation, failure *why)
{
    digest mine = digest_of(command);
    digest *all = array_new(ranks, sizeof *all, why);
    bool ok = all != NULL && comm_gather_at_start(world, &mine, sizeof mine, all, why);
    if (ok) {
        *relation = relation_of(all, ranks);
    }
    free(all);
    if (ok && *relation == COPIES_CONFLICT) {
        refuse(why,
               "the %u ranks differ in their arguments or working folders: give all the same"
               " command to run one job, or each its own -o to run separate jobs",
               ranks);
    }
    return ok;
}
