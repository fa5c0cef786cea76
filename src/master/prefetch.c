#include "master/state.h"

#include <stdlib.h>

#include "base/array.h"
#include "input/list/seek_index.h"

enum {
    SLOTS = 4
};

typedef enum slot_state {
    SLOT_FREE,
    SLOT_UNPACKING,
    SLOT_READY,
    SLOT_CLAIMED
} slot_state;

typedef struct slot {
    work_item work;
    prefetcher *owner;
    slot_state state;
    uint32_t split;
    buffer encoded;
    failure why;
} slot;

struct prefetcher {
    master *lead;
    split_reader *reader;
    atomic_bool cancelled;
    slot slots[SLOTS];
};

prefetcher *prefetch_begin(master *self)
{
    /* A sample reads only the start of a stream. */
    if (job_input_kind(self->stage.job) != INPUT_FILES ||
        (self->pass.is_sample && self->prescan.kind == PRESCAN_NONE) ||
        !split_plan_has_stream(self->inputs.splits)) {
        return NULL;
    }
    prefetcher *fresh = array_new(1, sizeof *fresh, &self->why);
    if (fresh == NULL ||
        (fresh->reader = split_reader_new(&self->config->format, &self->why)) == NULL) {
        free(fresh);
        return NULL;
    }
    fresh->lead = self;
    return fresh;
}

static void unpack(work_item *work)
{
    slot *self = (slot *)work;
    split_reader_add_chunk(self->owner->reader, &self->encoded, &self->owner->cancelled,
                           &self->why);
}

/* After an error that may pass, the split goes without its bytes, and is retried as any other. */
static void on_unpacked(work_item *work)
{
    slot *self = (slot *)work;
    master *lead = self->owner->lead;
    if (self->why.status == MR_REFUSED && !atomic_load(&self->owner->cancelled)) {
        fail_as(&lead->why, &self->why);
    }
    self->state = SLOT_READY;
    lead->pass.last_tick = 0; /* ranks may be waiting */
}

static slot *find(prefetcher *self, uint32_t split)
{
    for (size_t i = 0; self != NULL && i < SLOTS; i++) {
        if (self->slots[i].state != SLOT_FREE && self->slots[i].split == split) {
            return &self->slots[i];
        }
    }
    return NULL;
}

static slot *find_spare(prefetcher *self, uint32_t first)
{
    for (slot *each = self->slots; each < self->slots + SLOTS; each++) {
        if (each->state == SLOT_FREE ||
            (each->state == SLOT_READY && (each->split < first || each->split >= first + SLOTS))) {
            return each;
        }
    }
    return NULL;
}

/* Has the splits from `first` on unpacked, in order. To go back means to start again. */
static void unpack_from(prefetcher *self, uint32_t first)
{
    master *lead = self->lead;
    for (uint32_t split = first; split < min_u64(first + SLOTS, lead->stage.shape.splits) &&
                                 split_plan_is_of_stream(lead->inputs.splits, split);
         split++) {
        slot *spare = find(self, split) == NULL ? find_spare(self, first) : NULL;
        if (spare != NULL) {
            *spare = (slot){.work = {.run = unpack, .done = on_unpacked},
                            .owner = self,
                            .state = SLOT_UNPACKING,
                            .split = split,
                            .encoded = spare->encoded};
            buffer_clear(&spare->encoded);
            split_plan_encode(lead->inputs.splits, split, &spare->encoded);
            executor_submit(lead->context->threads, QUEUE_SHUFFLE, &spare->work);
        }
    }
}

static bool is_unpacking(const prefetcher *self)
{
    for (size_t i = 0; i < SLOTS; i++) {
        if (self->slots[i].state == SLOT_UNPACKING) {
            return true;
        }
    }
    return false;
}

/* Rank 0 may have one core, so it maps only while the unpacking is well ahead. */
bool prefetch_claim(void *context, uint32_t split, uint32_t rank)
{
    prefetcher *self = context;
    if (!split_plan_is_of_stream(self->lead->inputs.splits, split)) {
        return true;
    }
    unpack_from(self, split);
    slot *found = find(self, split);
    if (found == NULL || found->state != SLOT_READY || (rank == 0 && is_unpacking(self))) {
        return false;
    }
    found->state = SLOT_CLAIMED;
    return true;
}

mr_bytes prefetch_claimed(prefetcher *self, uint32_t split)
{
    const slot *found = find(self, split);
    return found != NULL && found->state == SLOT_CLAIMED && !failure_is_set(&found->why)
               ? buffer_bytes(&found->encoded)
               : (mr_bytes){0};
}

void prefetch_release(prefetcher *self, uint32_t split)
{
    slot *found = find(self, split);
    if (found == NULL || found->state != SLOT_CLAIMED) {
        return;
    }
    found->state = SLOT_FREE;
    uint32_t next = scheduler_next_split(self->lead->pass.sched);
    if (next != SCHED_NONE) {
        unpack_from(self, next);
    }
    /* The reducers need the memory. */
    for (slot *each = self->slots; next == SCHED_NONE && each < self->slots + SLOTS; each++) {
        if (each->state == SLOT_FREE) {
            buffer_free(&each->encoded);
        }
    }
}

void prefetch_end(prefetcher *self)
{
    if (self == NULL) {
        return;
    }
    atomic_store(&self->cancelled, true);
    for (slot *each = self->slots; each < self->slots + SLOTS; each++) {
        while (each->state == SLOT_UNPACKING) {
            coordinator_poll(&self->lead->cluster);
        }
        buffer_free(&each->encoded);
    }
    split_reader_free(self->reader);
    free(self);
}
