#include "input/codec/unpacker.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "input/codec/signature.h"
#include "input/format.h"
#include "input/list/filter.h"

/* Enough for xz's default and for zstd short of --ultra and --long, so allowed under any cap. */
#define USUAL_WINDOW (8 * MIB)

enum {
    MOST_CODECS = 8 /* an archive can be made to hold itself */
};

/* The hashes of an archive's names so far, by open addressing. */
typedef struct name_set {
    uint64_t *slots;
    size_t capacity;
    size_t count;
} name_set;

/* Bytes, and the codec that reads them. The lowest level's come from the file, any other's from
 * the codec below. The top level has no codec: its bytes are the content. */
typedef struct level {
    codec_input input; /* first, so that the callbacks find the rest */
    unpacker *owner;
    buffer memory;
    bool ended;
    const codec *codec;
    void *decoder;
    uint64_t window;
    size_t path_size; /* how much of the path names these bytes */
    name_set names;
} level;

struct unpacker {
    const input_format *format;
    const input_file *file;
    int fd;
    note_sink notes;
    buffer path;
    level levels[MOST_CODECS + 1];
    size_t depth;        /* the number of codecs, and so the top level */
    const level *failed; /* whose codec failed first */
    bool started;
    bool found_any;
    bool needs_memory;
};

static bool name_set_insert(name_set *set, uint64_t hash)
{
    size_t at = hash % set->capacity;
    while (set->slots[at] != 0 && set->slots[at] != hash) {
        at = (at + 1) % set->capacity;
    }
    bool is_new = set->slots[at] == 0;
    set->slots[at] = hash;
    set->count += is_new;
    return is_new;
}

static bool name_set_add(name_set *set, const char *name, bool *is_new, failure *why)
{
    if (4 * set->count >= 3 * set->capacity) {
        name_set larger = {.capacity = max_u64(2 * set->capacity, 64)};
        if ((larger.slots = array_new(larger.capacity, sizeof *larger.slots, why)) == NULL) {
            return false;
        }
        for (size_t i = 0; i < set->capacity; i++) {
            if (set->slots[i] != 0) {
                name_set_insert(&larger, set->slots[i]);
            }
        }
        free(set->slots);
        *set = larger;
    }
    *is_new = name_set_insert(set, max_u64(hash_bytes(mr_string(name), 0), 1));
    return true;
}

/* Names the innermost cause, which the codecs above it only pass on. */
static bool blame(level *at, failure *why)
{
    unpacker *self = at->owner;
    if (self->failed != NULL) {
        return false;
    }
    self->failed = at;
    if (why->status != MR_REFUSED) {
        return fail_within(why, "%.*s", (int)at->path_size, self->path.data);
    }
    return fail_within(why, "%.*s is a%s %s", (int)at->path_size, self->path.data,
                       self->needs_memory ? " large" : " damaged", at->codec->name);
}

/* Reads on after what is pending. */
static bool pull(level *at, char *data, size_t size, size_t *got, failure *why)
{
    unpacker *self = at->owner;
    *got = 0;
    if (at == self->levels) {
        *got = min_u64(size, self->file->size - at->input.offset);
        at->ended = *got < size;
        if (!input_file_read(self->file, self->fd, data, *got, at->input.offset, why)) {
            self->failed = at;
            return false;
        }
    }
    while (*got < size && !at->ended) {
        level *below = at - 1;
        size_t more = 0;
        if (!below->codec->read(below->decoder, data + *got, size - *got, &more, why)) {
            return blame(below, why);
        }
        at->ended = more == 0;
        *got += more;
    }
    at->input.offset += *got;
    return true;
}

static bool fill(codec_input *input, failure *why)
{
    level *at = (level *)input;
    size_t kept = input->pending.size;
    if (at->ended || kept >= HEAD_SIZE) {
        return true;
    }
    char *data = buffer_reserve(&at->memory, READ_SIZE);
    if (data == NULL) {
        return fail_memory(why);
    }
    memmove(data, input->pending.data, kept);
    size_t got = 0;
    bool ok = pull(at, data + kept, input->offset == 0 ? HEAD_SIZE : READ_SIZE - kept, &got, why);
    input->pending = mr_bytes_of(data, kept + got);
    return ok;
}

static void seek(codec_input *input, uint64_t offset)
{
    input->pending = mr_string("");
    input->offset = offset;
    ((level *)input)->ended = false;
}

static bool reserve_window(codec_input *input, uint64_t size, failure *why)
{
    level *at = (level *)input;
    unpacker *self = at->owner;
    at->window = size;
    uint64_t total = 0;
    for (size_t i = 0; i < self->depth; i++) {
        total += min_u64(self->levels[i].window, 2 * GIB);
    }
    if (total <= max_u64(self->format->size_limit, USUAL_WINDOW)) {
        return true;
    }
    if (total > GIB) {
        return refuse(why, "it has a window of %s, and the most is 1 GiB: unpack it first",
                      quantity_show_size(size).text);
    }
    self->needs_memory = true;
    return refuse(why, "it has a window of %s, which needs --memory %s",
                  quantity_show_size(size).text, quantity_memory_for(total).text);
}

static void reset_top(unpacker *self)
{
    level *top = &self->levels[self->depth];
    *top = (level){
        .input = {.pending = mr_string(""), .fill = fill, .reserve_window = reserve_window},
        .owner = self,
        .memory = top->memory,
        .path_size = self->path.size,
    };
}

static void pop(unpacker *self)
{
    level *at = &self->levels[--self->depth];
    if (at->decoder != NULL) {
        at->codec->close(at->decoder);
    }
    free(at->names.slots);
}

/* Opens codecs for as long as the top level's bytes are of one. */
static bool descend(unpacker *self, failure *why)
{
    for (;;) {
        level *top = &self->levels[self->depth];
        if (!fill(&top->input, why)) {
            return false;
        }
        const codec *found = format_codec(self->format, self->path.data, top->input.pending);
        if (found == NULL) {
            return true;
        }
        if (self->depth == MOST_CODECS) {
            return refuse(why, "%s is packed more than %d times over: unpack it first",
                          self->path.data, MOST_CODECS);
        }
        top->codec = found;
        self->depth++;
        reset_top(self);
        if ((top->decoder = found->open(&top->input, why)) == NULL) {
            return blame(top, why);
        }
        if (found->next_member != NULL) {
            return true;
        }
    }
}

/* The archive whose member the top level is, or NULL. */
static const level *innermost_archive(const unpacker *self)
{
    for (size_t i = self->depth; i-- > 0;) {
        if (self->levels[i].codec->next_member != NULL) {
            return &self->levels[i];
        }
    }
    return NULL;
}

static bool name_member(unpacker *self, const level *archive, const char *name, failure *why)
{
    while (name[0] == '/' || (name[0] == '.' && name[1] == '/')) {
        name++;
    }
    self->path.size = archive->path_size;
    buffer_printf(&self->path, "/%s", name);
    return buffer_check(&self->path, why);
}

static bool check_member(unpacker *self, level *archive, member_type type, failure *why)
{
    const char *path = self->path.data;
    if (type == MEMBER_ENCRYPTED) {
        return refuse(why, "%s is encrypted: extract it first", path);
    }
    if (type == MEMBER_HARD_LINK) {
        return refuse(why,
                      "%s is a hard link, with no bytes of its own: --exclude it, or extract the "
                      "archive first",
                      path);
    }
    bool is_new = false;
    return name_set_add(&archive->names, path, &is_new, why) &&
           (is_new ||
            refuse(why, "%s is in its archive more than once: extract the archive first", path));
}

/* Takes one entry of the innermost archive. Leaves `found` false unless that gives content. */
static bool take_entry(unpacker *self, bool *found, failure *why)
{
    while (self->levels[self->depth - 1].codec->next_member == NULL) {
        pop(self);
    }
    level *archive = &self->levels[self->depth - 1];
    archive_member member;
    if (!archive->codec->next_member(archive->decoder, &member, why)) {
        return blame(archive, why);
    }
    if (member.type == MEMBER_NONE) {
        pop(self);
        return true;
    }
    if (!name_member(self, archive, member.name, why)) {
        return false;
    }
    char *path = self->path.data;
    filter_verdict verdict = filter_member(self->format, path, strlen(self->file->path));
    if (member.type == MEMBER_OTHER || verdict == FILTER_UNWANTED) {
        return true;
    }
    if (verdict == FILTER_HIDDEN || member.type == MEMBER_SYMBOLIC_LINK) {
        const char *kind = verdict == FILTER_HIDDEN ? "hidden files and markers" : "symbolic links";
        note(self->notes, NOTE_WARNING, kind, "%s in archives are left out, such as %s", kind,
             path);
        return true;
    }
    reset_top(self);
    if (!check_member(self, archive, member.type, why) || !descend(self, why)) {
        return false;
    }
    *found = innermost_archive(self) == archive;
    return true;
}

bool unpacker_next(unpacker *self, bool *found, mr_bytes *head, failure *why)
{
    *found = false;
    self->failed = NULL;
    if (!self->started) {
        self->started = true;
        if (!buffer_check(&self->path, why) || !descend(self, why)) {
            return false;
        }
        *found = innermost_archive(self) == NULL;
    }
    while (!*found && innermost_archive(self) != NULL) {
        if (!take_entry(self, found, why)) {
            return false;
        }
    }
    self->found_any |= *found;
    if (!self->found_any && (self->format->include == NULL || self->format->include->count == 0)) {
        note(self->notes, NOTE_WARNING, "empty archive", "%s holds no file to read",
             self->file->path);
    }
    *head = *found ? self->levels[self->depth].input.pending : mr_string("");
    return true;
}

bool unpacker_read(unpacker *self, char *data, size_t size, size_t *got, failure *why)
{
    level *top = &self->levels[self->depth];
    size_t known = min_u64(size, top->input.pending.size);
    memcpy(data, top->input.pending.data, known);
    top->input.pending = bytes_after(top->input.pending, known);
    bool ok = pull(top, data + known, size - known, got, why);
    *got += known;
    return ok;
}

const char *unpacker_path(const unpacker *self)
{
    return self->path.data;
}

bool unpacker_is_compressed(const unpacker *self)
{
    return self->depth > 0 && self->levels[self->depth - 1].codec->next_member == NULL;
}

bool unpacker_can_go_on(const unpacker *self)
{
    const level *archive = innermost_archive(self);
    return archive != NULL && !self->needs_memory &&
           (self->failed == NULL || self->failed > archive);
}

bool unpacker_needs_memory(const unpacker *self)
{
    return self->needs_memory;
}

unpacker *unpacker_new(const input_format *format, failure *why)
{
    unpacker *self = array_new(1, sizeof *self, why);
    if (self != NULL) {
        self->format = format;
    }
    return self;
}

void unpacker_open(unpacker *self, const input_file *file, int fd, note_sink notes)
{
    unpacker_close(self);
    self->file = file;
    self->fd = fd;
    self->notes = notes;
    buffer_clear(&self->path);
    buffer_printf(&self->path, "%s", file->path);
    reset_top(self);
    self->levels[0].input.seek = seek;
    self->levels[0].input.size = file->size;
}

void unpacker_close(unpacker *self)
{
    while (self->depth > 0) {
        pop(self);
    }
    self->started = self->found_any = self->needs_memory = false;
}

void unpacker_free(unpacker *self)
{
    if (self != NULL) {
        unpacker_close(self);
        for (size_t i = 0; i < COUNT_OF(self->levels); i++) {
            buffer_free(&self->levels[i].memory);
        }
        buffer_free(&self->path);
        free(self);
    }
}
