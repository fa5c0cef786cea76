#include "input/codec/unpacker.h"

#include <search.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "input/codec/signature.h"

/* Enough for xz's default and for zstd short of --ultra and --long, so allowed under any cap. */
#define USUAL_WINDOW (8 * MIB)

enum {
    MOST_CODECS = 8, /* an archive can be made to hold itself */
    NAME_NODE_SIZE = 32
};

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
    uint64_t index_size;
    size_t path_size; /* how much of the path names these bytes */
    void *names;      /* a search tree of the hashes of an archive's names so far */
} level;

struct unpacker {
    unpacker_source source;
    buffer path;
    level levels[MOST_CODECS + 1];
    size_t depth;        /* the number of codecs, and so the top level */
    const level *failed; /* whose codec failed first */
    bool started;
    bool needs_memory;
};

static int compare_hashes(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void keep_hash(void *hash)
{
    (void)hash;
}

/* Names the innermost cause, which the codecs above it only pass on. */
static bool fail_in_codec(level *at, failure *why)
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
static bool read_level(level *at, char *data, size_t size, size_t *got, failure *why)
{
    unpacker *self = at->owner;
    *got = 0;
    if (at == self->levels) {
        *got = min_u64(size, self->source.size - at->input.offset);
        at->ended = *got < size;
        if (!self->source.read(self->source.context, data, *got, at->input.offset, why)) {
            self->failed = at;
            return false;
        }
    }
    while (*got < size && !at->ended) {
        level *below = at - 1;
        size_t more = 0;
        if (!below->codec->read(below->decoder, data + *got, size - *got, &more, why)) {
            return fail_in_codec(below, why);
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
    bool ok =
        read_level(at, data + kept, input->offset == 0 ? HEAD_SIZE : READ_SIZE - kept, &got, why);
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
    if (total <= max_u64(self->source.window_limit, USUAL_WINDOW)) {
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

static bool reserve_index(codec_input *input, uint64_t size, failure *why)
{
    level *at = (level *)input;
    at->index_size += size;
    if (at->index_size <= max_u64(at->owner->source.window_limit, USUAL_WINDOW)) {
        return true;
    }
    at->owner->needs_memory = true;
    return refuse(why, "the list of its members does not fit: give more --memory, or extract it");
}

static void reset_top(unpacker *self)
{
    level *top = &self->levels[self->depth];
    *top = (level){
        .input = {.pending = mr_string(""),
                  .fill = fill,
                  .reserve_window = reserve_window,
                  .reserve_index = reserve_index},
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
    tdestroy(at->names, keep_hash);
}

/* Opens codecs for as long as the top level's bytes are of one. */
static bool open_codecs(unpacker *self, failure *why)
{
    for (;;) {
        level *top = &self->levels[self->depth];
        if (!fill(&top->input, why)) {
            return false;
        }
        const codec *found =
            self->source.choose_codec(self->source.context, self->path.data, top->input.pending);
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
            return fail_in_codec(top, why);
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
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the tree's keys are the hashes themselves. */
    void *hash = (void *)(uintptr_t)hash_bytes(mr_string(path), 0);
    if (tfind(hash, &archive->names, compare_hashes) != NULL) {
        return refuse(why, "%s is in its archive more than once: extract the archive first", path);
    }
    return (reserve_index(&archive->input, NAME_NODE_SIZE, why) || fail_in_codec(archive, why)) &&
           (tsearch(hash, &archive->names, compare_hashes) != NULL || fail_memory(why));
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
        return fail_in_codec(archive, why);
    }
    if (member.type == MEMBER_NONE) {
        pop(self);
        return true;
    }
    if (!name_member(self, archive, member.name, why)) {
        return false;
    }
    if (member.type == MEMBER_OTHER ||
        !self->source.select_member(self->source.context, self->path.data, member.type)) {
        return true;
    }
    reset_top(self);
    if (!check_member(self, archive, member.type, why) || !open_codecs(self, why)) {
        return false;
    }
    *found = innermost_archive(self) == archive;
    return true;
}

bool unpacker_next(unpacker *self, unpacked_file *next, failure *why)
{
    bool found = false;
    bool ok = true;
    self->failed = NULL;
    if (!self->started) {
        self->started = true;
        ok = buffer_check(&self->path, why) && open_codecs(self, why);
        found = ok && innermost_archive(self) == NULL;
    }
    while (ok && !found && innermost_archive(self) != NULL) {
        ok = take_entry(self, &found, why);
    }
    *next = (unpacked_file){
        found, self->path.data, found ? self->levels[self->depth].input.pending : mr_string(""),
        self->depth > 0 && self->levels[self->depth - 1].codec->next_member == NULL};
    return ok;
}

bool unpacker_read(unpacker *self, char *data, size_t size, size_t *got, failure *why)
{
    level *top = &self->levels[self->depth];
    size_t known = min_u64(size, top->input.pending.size);
    memcpy(data, top->input.pending.data, known);
    top->input.pending = bytes_after(top->input.pending, known);
    bool ok = read_level(top, data + known, size - known, got, why);
    *got += known;
    return ok;
}

uint64_t unpacker_used(const unpacker *self)
{
    return self->levels[0].input.offset - self->levels[0].input.pending.size;
}

bool unpacker_has_one_codec(const unpacker *self)
{
    return self->depth == 1 && innermost_archive(self) == NULL;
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

unpacker *unpacker_new(failure *why)
{
    return array_new(1, sizeof(unpacker), why);
}

void unpacker_open(unpacker *self, const unpacker_source *source)
{
    unpacker_close(self);
    self->source = *source;
    buffer_clear(&self->path);
    buffer_printf(&self->path, "%s", source->path);
    reset_top(self);
    self->levels[0].input.seek = seek;
    self->levels[0].input.size = source->size;
    self->levels[0].input.file_goes_on = source->file_goes_on;
}

void unpacker_close(unpacker *self)
{
    while (self->depth > 0) {
        pop(self);
    }
    self->started = self->needs_memory = false;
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
