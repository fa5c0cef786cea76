#include "crawl/visited.h"

#include "base/hash.h"
#include "base/random.h"

enum {
    FIRST_SLOT_COUNT = 1024,
    /* Four arrays, and a second table while the first grows. */
    MEMORY_SHARES = 5
};

typedef struct slot {
    uint64_t hash;
    uint64_t after_number; /* 0 if it is free */
} slot;

typedef struct node {
    uint64_t next; /* first, so that it can be written alone */
    uint64_t number;
} node;

bool visited_open(visited *self, size_t memory, const char *folder, failure *why)
{
    *self = (visited){.slot_count = FIRST_SLOT_COUNT, .memory = memory / MEMORY_SHARES, .why = why};
    bool ok = paged_open(&self->visits, self->memory, folder, why) &&
              paged_open(&self->texts, self->memory, folder, why) &&
              paged_open(&self->nodes, self->memory, folder, why) &&
              paged_open(&self->slots, self->memory, folder, why);
    self->nodes.size = sizeof(node); /* offset 0 means none */
    return ok;
}

void visited_close(visited *self)
{
    paged_close(&self->visits);
    paged_close(&self->texts);
    paged_close(&self->nodes);
    paged_close(&self->slots);
    buffer_free(&self->compared);
}

static slot read_slot(paged *slots, uint64_t index)
{
    slot found;
    paged_read(slots, index * sizeof found, &found, sizeof found);
    return found;
}

/* A slot follows from the hash's high bits, so this reads and writes both tables in order. */
static void grow(visited *self)
{
    paged larger;
    uint64_t count = 2 * self->slot_count;
    paged_open(&larger, self->memory, self->slots.file.folder, self->why);
    for (uint64_t i = 0; i < self->slot_count; i++) {
        slot moved = read_slot(&self->slots, i);
        if (moved.after_number == 0) {
            continue;
        }
        uint64_t index = scale_below(moved.hash, count);
        while (read_slot(&larger, index).after_number != 0) {
            index = (index + 1) % count;
        }
        paged_write(&larger, index * sizeof moved, &moved, sizeof moved);
    }
    paged_close(&self->slots);
    self->slots = larger;
    self->slot_count = count;
}

bool visited_add(visited *self, mr_bytes url, uint64_t *number)
{
    uint64_t hash = hash_bytes(url, 0);
    uint64_t index = scale_below(hash, self->slot_count);
    for (slot taken; (taken = read_slot(&self->slots, index)).after_number != 0;) {
        *number = taken.after_number - 1;
        if (taken.hash == hash &&
            mr_equal(url, visited_load(self, visited_get(self, *number).url, &self->compared))) {
            return false;
        }
        index = (index + 1) % self->slot_count;
    }
    *number = self->count++;
    paged_write(&self->slots, index * sizeof(slot), &(slot){hash, self->count}, sizeof(slot));
    visited_set(self, *number, &(visit){.url = visited_store(self, url)});
    if (2 * self->count > self->slot_count) {
        grow(self);
    }
    return true;
}

visit visited_get(visited *self, uint64_t number)
{
    visit found;
    paged_read(&self->visits, number * sizeof found, &found, sizeof found);
    return found;
}

void visited_set(visited *self, uint64_t number, const visit *changed)
{
    paged_write(&self->visits, number * sizeof *changed, changed, sizeof *changed);
}

stored_text visited_store(visited *self, mr_bytes text)
{
    return (stored_text){paged_append(&self->texts, text.data, text.size), text.size};
}

mr_bytes visited_load(visited *self, stored_text text, buffer *out)
{
    buffer_clear(out);
    char *room = buffer_reserve(out, text.size + 1);
    if (room == NULL) {
        fail_memory(self->why);
        return mr_string("");
    }
    paged_read(&self->texts, text.offset, room, text.size);
    room[text.size] = '\0';
    out->size = failure_is_set(self->why) ? 0 : text.size;
    return buffer_bytes(out);
}

void visited_push_front(visited *self, url_queue *queue, uint64_t number)
{
    uint64_t added = paged_append(&self->nodes, &(node){queue->first, number}, sizeof(node));
    queue->last = queue->first != 0 ? queue->last : added;
    queue->first = added;
}

void visited_push_back(visited *self, url_queue *queue, uint64_t number)
{
    uint64_t added = paged_append(&self->nodes, &(node){0, number}, sizeof(node));
    if (queue->first != 0) {
        paged_write(&self->nodes, queue->last, &added, sizeof added);
    } else {
        queue->first = added;
    }
    queue->last = added;
}

uint64_t visited_pop(visited *self, url_queue *queue)
{
    node popped;
    paged_read(&self->nodes, queue->first, &popped, sizeof popped);
    queue->first = popped.next;
    return popped.number;
}
