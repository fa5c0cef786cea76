/* An identity is a list of attributes, each a kind, a name and a value, in the order of their
 * kinds. */
#include "checkpoint/identity.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file_alias.h"
#include "base/hash.h"
#include "input/input_file.h"
#include "job/job.h"
#include "job/settings.h"

typedef enum attribute_kind {
    ATTRIBUTE_JOB,
    ATTRIBUTE_OPTION,
    ATTRIBUTE_PROGRAM,
    ATTRIBUTE_CODE_FILE,
    ATTRIBUTE_INPUT,
    ATTRIBUTE_VARIABLE
} attribute_kind;

typedef struct attribute {
    uint64_t kind;
    const char *name;
    mr_bytes value;
} attribute;

static void put_attribute(buffer *out, attribute_kind kind, const char *name, mr_bytes value)
{
    buffer_put_u64(out, kind);
    buffer_put_string(out, name);
    buffer_put_bytes(out, value);
}

static bool add_contents(checksum *sum, const char *path, failure *why)
{
    int fd = open(file_location(path), O_RDONLY | O_CLOEXEC);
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

static bool holds_address(const struct dl_phdr_info *object, uintptr_t address)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        if (part->p_type == PT_LOAD &&
            address - object->dlpi_addr - part->p_vaddr < part->p_memsz) {
            return true;
        }
    }
    return false;
}

static bool holds_callback(const struct dl_phdr_info *object, const mr_job *stage)
{
    const uintptr_t callbacks[] = {
        (uintptr_t)stage->read,        (uintptr_t)stage->map,
        (uintptr_t)stage->row_map,     (uintptr_t)stage->combine,
        (uintptr_t)stage->reduce,      (uintptr_t)stage->rewrite,
        (uintptr_t)stage->partitioner, (uintptr_t)stage->compare,
        (uintptr_t)stage->group,       (uintptr_t)stage->again,
        (uintptr_t)stage->batch_map,   (uintptr_t)stage->batch_reduce,
        (uintptr_t)stage->bind,        (uintptr_t)stage->dense_reduce,
    };
    bool holds = false;
    for (size_t i = 0; i < COUNT_OF(callbacks); i++) {
        holds |= holds_address(object, callbacks[i]);
    }
    for (size_t i = 0; i < PHASE_COUNT; i++) {
        holds |= holds_address(object, (uintptr_t)stage->hooks[i].begin) ||
                 holds_address(object, (uintptr_t)stage->hooks[i].end);
    }
    return holds;
}

typedef struct code_search {
    const mr_job *job;
    string_list paths;
    failure *why;
} code_search;

/* The loader shows the program first, then the shared libraries. */
static int note_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    static const char SELF[] = "/proc/self/exe";
    code_search *search = context;
    if (search->paths.count == 0) {
        const char *program = access(SELF, F_OK) == 0 ? SELF : program_invocation_name;
        return !string_list_add(&search->paths, program, search->why);
    }
    for (const mr_job *stage = search->job; stage != NULL; stage = stage->next) {
        if (holds_callback(object, stage)) {
            return !string_list_add(&search->paths, object->dlpi_name, search->why);
        }
    }
    return 0;
}

static bool put_hash(buffer *out, attribute_kind kind, const char *name, char *const *paths,
                     size_t count, failure *why)
{
    checksum *sum = checksum_new(why);
    bool ok = sum != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_contents(sum, paths[i], why);
    }
    uint64_t value = ok ? checksum_value(sum) : 0;
    put_attribute(out, kind, name, mr_bytes_of(&value, sizeof value));
    checksum_free(sum);
    return ok;
}

static bool put_code_files(buffer *out, const string_list *files, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++) {
        ok = put_hash(out, ATTRIBUTE_CODE_FILE, files->items[i], &files->items[i], 1, why);
    }
    return ok;
}

/* The program with the shared libraries that hold the job's callbacks, then each of its files. */
static bool put_code(buffer *out, const mr_job *job, failure *why)
{
    code_search search = {.job = job, .why = why};
    bool ok = dl_iterate_phdr(note_object, &search) == 0 &&
              put_hash(out, ATTRIBUTE_PROGRAM, "", search.paths.items, search.paths.count, why);
    string_list_free(&search.paths);
    return ok && put_code_files(out, &job->code_files, why);
}

static bool put_options(buffer *out, const options *all, failure *why)
{
    string_list names = {0};
    bool ok = true;
    for (const option *item = all->items; ok && item < all->items + all->count; item++) {
        bool is_ours = item->gives_way && (strcmp(item->spec.name, "ranks") == 0 ||
                                           strcmp(item->spec.name, "max-attempts") == 0);
        if (item->values.count > 0 && !is_ours && !item->is_operational &&
            !settings_option_is_operational(item->spec.name)) {
            ok = string_list_add(&names, item->spec.name, why);
        }
    }
    string_list_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const string_list *values = &options_find(all, names.items[i])->values;
        for (size_t j = 0; j < values->count; j++) {
            put_attribute(out, ATTRIBUTE_OPTION, names.items[i], mr_string(values->items[j]));
        }
    }
    string_list_free(&names);
    return ok;
}

static bool put_input(void *context, const char *path, uint64_t stamp, failure *why)
{
    put_attribute(context, ATTRIBUTE_INPUT, path, mr_bytes_of(&stamp, sizeof stamp));
    return buffer_check(context, why);
}

/* Only a hash, since a value may be a secret. A variable that is not set has no attribute. */
static bool put_variables(buffer *out, const string_list *names, failure *why)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *value = getenv(names->items[i]);
        if (value != NULL) {
            uint64_t hash = hash_bytes(mr_string(value), hash_bytes(mr_string(names->items[i]), 0));
            put_attribute(out, ATTRIBUTE_VARIABLE, names->items[i],
                          mr_bytes_of(&hash, sizeof hash));
        }
    }
    return buffer_check(out, why);
}

bool identity_encode(const mr_job *job, const input_list *files, buffer *out, failure *why)
{
    put_attribute(out, ATTRIBUTE_JOB, "", mr_string(job->name));
    return put_options(out, &job->options, why) && put_code(out, job, why) &&
           (job->has_items ? put_input(out, "(the number of items)", job->item_count, why)
                           : input_list_stamps(files, put_input, out, why)) &&
           put_variables(out, &job->variables, why);
}

uint64_t identity_hash_dependencies(const mr_job *job, failure *why)
{
    buffer all = {0};
    bool ok =
        put_code_files(&all, &job->code_files, why) && put_variables(&all, &job->variables, why);
    uint64_t hash = ok ? hash_bytes(buffer_bytes(&all), 0) : 0;
    buffer_free(&all);
    return hash;
}

uint64_t identity_stamp_dependencies(const mr_job *job)
{
    uint64_t stamp = 1;
    for (size_t i = 0; i < job->code_files.count; i++) {
        struct stat status;
        if (stat(file_location(job->code_files.items[i]), &status) != 0 ||
            !S_ISREG(status.st_mode)) {
            return 0;
        }
        uint64_t facts[] = {status.st_ino, (uint64_t)status.st_size, modification_time(&status)};
        stamp = hash_bytes(mr_bytes_of(facts, sizeof facts), stamp);
    }
    return stamp;
}

static attribute next_attribute(cursor *in)
{
    attribute next = {.kind = UINT64_MAX, .name = ""};
    if (in->rest.size > 0 && !in->failed) {
        next.kind = cursor_u64(in);
        next.name = cursor_string(in);
        next.value = cursor_bytes(in);
    }
    return next;
}

static bool explain(attribute saved, attribute current, failure *why)
{
    int order = saved.kind != current.kind
                    ? (saved.kind > current.kind) - (saved.kind < current.kind)
                    : strcmp(saved.name, current.name);
    attribute first = order <= 0 ? saved : current;
    const char *change = order < 0 ? "is gone" : "is new";
    change = order == 0 ? "has changed" : change;
    switch (first.kind) {
    case ATTRIBUTE_JOB:
        return refuse(why, "it belongs to the job %.*s", (int)saved.value.size, saved.value.data);
    case ATTRIBUTE_OPTION:
        return refuse(why, "the option %s%s %s", option_dashes(first.name), first.name, change);
    case ATTRIBUTE_PROGRAM:
        return refuse(why, "the program has changed");
    case ATTRIBUTE_CODE_FILE:
        return refuse(why, "the job's file %s %s", first.name, change);
    case ATTRIBUTE_VARIABLE:
        return refuse(why, "the environment variable %s %s", first.name, change);
    default:
        return refuse(why, "the input %s %s", first.name, change);
    }
}

bool identity_compare(mr_bytes saved, mr_bytes current, failure *why)
{
    cursor saved_list = cursor_over(saved);
    cursor current_list = cursor_over(current);
    for (;;) {
        attribute before = next_attribute(&saved_list);
        attribute now = next_attribute(&current_list);
        if (before.kind != now.kind || strcmp(before.name, now.name) != 0 ||
            !mr_equal(before.value, now.value)) {
            return explain(before, now, why);
        }
        if (now.kind == UINT64_MAX) {
            return true;
        }
    }
}
