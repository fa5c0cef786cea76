/* Which stages use the rows of which, and so for how long those rows are kept. */
#include "job/job.h"

void mr_job_use_cache(mr_job *stage, mr_job *source)
{
    if (stage == NULL || source == NULL) {
        return;
    }
    if (stage->root != source->root) {
        fail(&stage->root->error, "the stage %s uses the cache of another job", stage->name);
        return;
    }
    for (size_t i = 0; i < job_cache_count(stage); i++) {
        if (job_cache_source(stage, i) == source->number) {
            return;
        }
    }
    source->is_cached = true;
    buffer_append(&stage->caches, &source->number, sizeof source->number);
    buffer_check(&stage->caches, &stage->root->error);
}

void mr_job_map_cache(mr_job *stage, mr_job *source)
{
    mr_job_use_cache(stage, source);
    if (stage != NULL && source != NULL && stage->root == source->root) {
        stage->mapped_cache = source;
    }
}

uint32_t job_cache_source(const mr_job *stage, size_t index)
{
    uint32_t source;
    memcpy(&source, stage->caches.data + index * sizeof source, sizeof source);
    return source;
}

/* The last stage from which the job can come back to this one, or to an earlier one. */
static uint32_t last_to_return_to(const mr_job *stage)
{
    uint32_t last = stage->number;
    for (const mr_job *end = stage; end != NULL; end = end->next) {
        if (end->again != NULL && end->loop_start->number <= last) {
            last = end->number;
        }
    }
    return last;
}

static bool job_is_in_loop(const mr_job *stage)
{
    return stage->again != NULL || last_to_return_to(stage) > stage->number;
}

bool job_renews_cache(const mr_job *stage)
{
    bool is_in_loop = job_is_in_loop(stage);
    for (const mr_job *end = stage; end != NULL && end->number <= stage->cached_until;
         end = end->next) {
        if (end->again != NULL && end->loop_start->number > stage->number) {
            return false;
        }
    }
    return is_in_loop;
}

static bool plan_use(const mr_job *user, uint32_t source, failure *why)
{
    uint32_t last = last_to_return_to(user);
    if (source >= user->number && (source > last || !job_is_in_loop(user))) {
        return fail(why, "the stage %s uses the cache of a stage that never runs before it",
                    user->name);
    }
    for (mr_job *stage = user->root; stage != NULL && stage->number <= last; stage = stage->next) {
        stage->is_pinned |= stage->number >= source || stage->number >= user->number;
        if (stage->number == source && stage->cached_until < last) {
            stage->cached_until = last;
        }
    }
    return true;
}

bool job_plan_caches(mr_job *job, failure *why)
{
    for (const mr_job *stage = job; stage != NULL; stage = stage->next) {
        if (stage->mapped_cache != NULL &&
            (stage->mapped_cache->number >= stage->number || stage->rereads_input)) {
            return fail(why,
                        "the stage %s can map only the cache of an earlier stage, and no input",
                        stage->name);
        }
        for (size_t i = 0; i < job_cache_count(stage); i++) {
            if (!plan_use(stage, job_cache_source(stage, i), why)) {
                return false;
            }
        }
    }
    return true;
}
