/* An identity is a list of facts, each a kind, a name and a value, in the order of kind and name.
 */
#include "checkpoint/identity.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "job/job.h"
#include "job/settings.h"

typedef enum fact_kind {
    FACT_JOB,
    FACT_OPTION,
    FACT_PROGRAM,
    FACT_CODE_FILE,
    FACT_INPUT
} fact_kind;

typedef struct fact {
    uint64_t kind;
    const char *name;
    mr_bytes value;
} fact;

static void put_fact(buffer *out, fact_kind kind, const char *name, mr_bytes value)
{
    buffer_put_u64(out, kind);
    buffer_put_string(out, name);
    buffer_put_bytes(out, value);
}

static bool add_contents(checksum *sum, const char *path, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", path);
    }
    char block[64 * 1024];
    ssize_t size = 0;
    while ((size = read(fd, block, sizeof block)) > 0 || (size < 0 && errno == EINTR)) {
        checksum_add(sum, block, size > 0 ? (size_t)size : 0);
    }
    bool ok = size == 0 || fail_errno(why, "cannot read %s", path);
    close(fd);
    return ok;
}

/* The program, and the shared library that holds the job's map if that is where it is. */
static bool add_program(checksum *sum, const mr_job *job, failure *why)
{
    static const char SELF[] = "/proc/self/exe";
    void *map = NULL;
    memcpy(&map, &job->map, sizeof map);
    Dl_info holder;
    bool known = dladdr(map, &holder) != 0 && holder.dli_fname != NULL;
    if (access(SELF, R_OK) != 0) {
        return !known || add_contents(sum, holder.dli_fname, why);
    }
    return add_contents(sum, SELF, why) && (!known || strstr(holder.dli_fname, ".so") == NULL ||
                                            add_contents(sum, holder.dli_fname, why));
}

static bool put_code(buffer *out, const mr_job *job, failure *why)
{
    checksum *sum = checksum_new(why);
    bool ok = sum != NULL && add_program(sum, job, why);
    for (size_t i = 0; ok; i++) {
        uint64_t value = checksum_value(sum);
        put_fact(out, i == 0 ? FACT_PROGRAM : FACT_CODE_FILE,
                 i == 0 ? "" : job->code_files.items[i - 1], mr_bytes_of(&value, sizeof value));
        if (i == job->code_files.count) {
            break;
        }
        checksum_reset(sum);
        ok = add_contents(sum, job->code_files.items[i], why);
    }
    checksum_free(sum);
    return ok;
}

static bool put_options(buffer *out, const options *all, failure *why)
{
    string_list names = {0};
    bool ok = true;
    for (const option *item = all->items; ok && item < all->items + all->count; item++) {
        if (item->values.count > 0 && !settings_option_is_operational(item->spec.name)) {
            ok = string_list_add(&names, item->spec.name, why);
        }
    }
    string_list_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const string_list *values = &options_find(all, names.items[i])->values;
        for (size_t j = 0; j < values->count; j++) {
            put_fact(out, FACT_OPTION, names.items[i], mr_string(values->items[j]));
        }
    }
    string_list_free(&names);
    return ok;
}

static bool put_input(void *context, const char *path, uint64_t stamp, failure *why)
{
    put_fact(context, FACT_INPUT, path, mr_bytes_of(&stamp, sizeof stamp));
    return buffer_check(context, why);
}

bool identity_encode(const mr_job *job, const input_list *files, buffer *out, failure *why)
{
    put_fact(out, FACT_JOB, "", mr_string(job->name));
    return put_options(out, &job->options, why) && put_code(out, job, why) &&
           input_list_stamps(files, put_input, out, why) && buffer_check(out, why);
}

static fact next_fact(cursor *in)
{
    fact next = {.kind = UINT64_MAX, .name = ""};
    if (in->rest.size > 0 && !in->failed) {
        next.kind = cursor_u64(in);
        next.name = cursor_string(in);
        next.value = cursor_bytes(in);
    }
    return next;
}

static bool explain(fact saved, fact current, failure *why)
{
    int order = saved.kind != current.kind
                    ? (saved.kind > current.kind) - (saved.kind < current.kind)
                    : strcmp(saved.name, current.name);
    fact first = order <= 0 ? saved : current;
    const char *change = order < 0 ? "is gone" : "is new";
    change = order == 0 ? "has changed" : change;
    switch (first.kind) {
    case FACT_JOB:
        return refuse(why, "it belongs to the job %.*s", (int)saved.value.size, saved.value.data);
    case FACT_OPTION:
        return refuse(why, "the option --%s %s", first.name, change);
    case FACT_PROGRAM:
        return refuse(why, "the program has changed");
    case FACT_CODE_FILE:
        return refuse(why, "the job's file %s %s", first.name, change);
    default:
        return refuse(why, "the input %s %s", first.name, change);
    }
}

bool identity_compare(mr_bytes saved, mr_bytes current, failure *why)
{
    cursor old_facts = cursor_over(saved);
    cursor new_facts = cursor_over(current);
    for (;;) {
        fact before = next_fact(&old_facts);
        fact now = next_fact(&new_facts);
        if (before.kind != now.kind || strcmp(before.name, now.name) != 0 ||
            !mr_equal(before.value, now.value)) {
            return explain(before, now, why);
        }
        if (now.kind == UINT64_MAX) {
            return true;
        }
    }
}
