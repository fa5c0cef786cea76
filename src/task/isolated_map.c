#include "task/isolated_map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/array.h"
#include "supervisor/isolate.h"

typedef struct attempt {
    mapper *mapping;
    const pass *shared;
    map_output *output;
    map_request request;

    volatile uint64_t *progress; /* shared with the children */
    uint64_t *bad_records;
    size_t bad_count;
    size_t bad_capacity;
} attempt;

/* The child hands its segment back as spills in the scratch file, which both have open. */
static bool map_in_child(void *context, buffer *reply, failure *why)
{
    attempt *work = context;
    const record_filter *filter = work->request.filter;
    if (!mapper_map(work->mapping, &work->request, why)) {
        return false;
    }
    if (filter != NULL && filter->dry) {
        return true;
    }
    buffer metadata = {0};
    bool ok = mapper_seal(work->mapping, &metadata, why) && map_output_spill(work->output, why);
    buffer_put_bytes(reply, buffer_bytes(&metadata));
    buffer_free(&metadata);
    return ok && map_output_list_spills(work->output, work->request.segment, reply, why);
}

static bool run_child(attempt *work, const record_filter *filter, buffer *reply, failure *why)
{
    work->request.filter = filter;
    isolation request = {map_in_child, work, work->output, work->request.cancelled,
                         work->shared->config->task_timeout};
    bool ok = isolate_run(&request, reply, why);
    work->request.filter = NULL;
    return ok;
}

static bool adopt(attempt *work, mr_bytes reply, buffer *metadata_out, failure *why)
{
    cursor in = cursor_over(reply);
    mr_bytes metadata = cursor_bytes(&in);
    buffer_append(metadata_out, metadata.data, metadata.size);
    bool ok = cursor_check(&in, "a child's reply", why) && buffer_check(metadata_out, why);
    for (size_t at = 0; ok && at + sizeof(extent) <= in.rest.size; at += sizeof(extent)) {
        extent place;
        memcpy(&place, in.rest.data + at, sizeof place);
        ok = map_output_adopt_spill(work->output, work->request.segment, place, why);
    }
    return ok;
}

static bool map_and_adopt(attempt *work, buffer *metadata_out, failure *why)
{
    record_filter filter = {.end = UINT64_MAX,
                            .skipped = work->bad_records,
                            .skipped_count = work->bad_count,
                            .progress = work->progress};
    buffer reply = {0};
    bool ok = run_child(work, work->progress != NULL ? &filter : NULL, &reply, why) &&
              adopt(work, buffer_bytes(&reply), metadata_out, why);
    buffer_free(&reply);
    return ok;
}

static bool trial_fails(attempt *work, uint64_t first, uint64_t end)
{
    record_filter filter = {.first = first, .end = end, .dry = true, .progress = work->progress};
    failure why = {0};
    buffer reply = {0};
    *work->progress = 0;
    bool ok = run_child(work, &filter, &reply, &why);
    buffer_free(&reply);
    return !ok && !atomic_load(work->request.cancelled);
}

/* Mapping from `first` has failed before `end`. A record is bad only if it also fails alone. The
 * last one reached is the suspect, unless map passes records on and hears of trouble later. */
static bool find_bad_record(attempt *work, uint64_t first, uint64_t end, uint64_t *bad)
{
    if (end <= first) {
        return false;
    }
    *bad = end - 1;
    if (trial_fails(work, *bad, end)) {
        return true;
    }
    while (end - first > 1) {
        uint64_t middle = first + (end - first) / 2;
        *(trial_fails(work, first, middle) ? &end : &first) = middle;
    }
    *bad = first;
    return trial_fails(work, first, end);
}

/* `cause` is why the split failed. False if skipping records cannot cure that. */
static bool find_bad_records(attempt *work, const failure *cause, failure *why)
{
    uint64_t reached = *work->progress;
    if (trial_fails(work, 0, 0)) {
        return fail_as(why, cause); /* it fails with no record at all */
    }
    for (uint64_t first = 0, bad = 0; find_bad_record(work, first, reached, &bad);) {
        uint64_t allowed = work->shared->config->skip_bad_records;
        if (work->bad_count == allowed) {
            return fail(why, "it has more bad records than --skip-bad-records %" PRIu64 ": %s",
                        allowed, cause->message);
        }
        if (!ARRAY_APPEND(work->bad_records, work->bad_count, work->bad_capacity, bad, why)) {
            return false;
        }
        first = bad + 1;
        reached = trial_fails(work, first, UINT64_MAX) ? *work->progress : 0;
    }
    return work->bad_count > 0 || fail_as(why, cause);
}

static bool map_past_bad_records(attempt *work, buffer *metadata_out, failure *why)
{
    void *shared = mmap(NULL, sizeof *work->progress, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return fail_memory(why);
    }
    work->progress = shared;
    failure cause = {0};
    bool ok = map_and_adopt(work, metadata_out, &cause) ||
              (find_bad_records(work, &cause, why) && map_and_adopt(work, metadata_out, why));
    munmap(shared, sizeof *work->progress);
    free(work->bad_records);
    return ok;
}

bool isolated_map(mapper *mapping, const pass *shared, map_output *output,
                  const map_request *request, buffer *metadata_out, failure *why)
{
    /* Free the memory first, so that parent and child together keep to --memory. */
    mapper_release_memory(mapping);
    if (!map_output_spill(output, why) || !scratch_open(map_output_scratch(output), why)) {
        return false;
    }
    map_output_release_memory(output);
    attempt work = {.mapping = mapping, .shared = shared, .output = output, .request = *request};
    return shared->config->skip_bad_records > 0 && !shared->only_samples
               ? map_past_bad_records(&work, metadata_out, why)
               : map_and_adopt(&work, metadata_out, why);
}
