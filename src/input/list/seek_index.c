#include "input/list/seek_index.h"

#include <stdlib.h>

#include "input/codec/frame_scan.h"
#include "input/list/list.h"
#include "input/text/stream_format.h"

/* A stream's splits travel in messages, each with its margins. */
#define LEAST_CHUNK (256 * KIB)
#define MOST_CHUNK (4 * MIB)
#define MEMORY_PER_CHUNK_BYTE 64
/* Rank 0 keeps track of each split, in about a twentieth of this. */
#define MEMORY_PER_SPLIT (4 * KIB)

/* A compressed file that could be read as a plain one. */
typedef struct candidate {
    input_file *file;
    uint64_t spacing; /* the least between two of its seek points */
    buffer index;
    seek_point end; /* of the frames so far */
    bool is_unusable;
} candidate;

struct indexer {
    input_list *list;
    const input_format *format;
    index_settings settings;
    uint64_t total; /* the expected bytes of all files */
    candidate *candidates;
    size_t count;
    size_t capacity;
    input_list scanned; /* copies of the files to scan, whose extent is their stored bytes */
    buffer numbers;     /* of size_t: the candidate of each of those */
    size_t answered;    /* how many of those have had an answer */
    byte_stream bytes;
};

static void add_point(void *context, seek_point point)
{
    candidate *self = context;
    mr_bytes index = buffer_bytes(&self->index);
    if (index.size == 0 || point.unpacked >= seek_index_length(index) + self->spacing) {
        buffer_append(&self->index, &point, sizeof point);
    }
    self->end = point;
}

/* Whether one rank that read it whole would hold up the others. */
static bool is_large(const indexer *self, const input_file *file)
{
    return file->expected / 3 >= self->settings.rank_share / 2;
}

/* One rank unpacks streams, so with several it would be slower than a rank for each. */
static bool may_be_stream(const indexer *self, const input_file *file)
{
    return self->settings.memory > 0 && !self->list->node_local && is_large(self, file) &&
           file->expected >= self->total / 4 * 3;
}

static bool plan_scan(indexer *self, candidate *next, const stored_file *stored, failure *why)
{
    enum {
        LEAST_RANGE = 256
    };
    input_file copy = *next->file;
    frame_size first = {0};
    uint64_t stated = 0;
    if (!stream_stated_size(&self->bytes, &stated, why) ||
        (stored->format->measure != NULL && !stored->format->measure(stored, 0, &first, why))) {
        return false;
    }
    /* Frames that do not state their sizes are unpacked twice. */
    bool is_cheap = first.stored > 0 && first.stored < copy.size;
    bool is_one_frame = !is_cheap && stated > 0;
    if (is_one_frame || codec_first_bytes(stored->format) == NULL ||
        !(is_cheap || is_large(self, &copy))) {
        return true;
    }
    if (is_cheap && first.unpacked >= HEAD_SIZE) {
        copy.expected = scale_u64(copy.size, first.unpacked, first.stored);
    }
    copy.expected =
        min_u64(copy.expected, scale_u64(self->settings.split_size, copy.size, LEAST_RANGE));
    copy.splitting = SPLIT_BY_RANGES;
    size_t number = (size_t)(next - self->candidates);
    buffer_append(&self->numbers, &number, sizeof number);
    add_point(next, (seek_point){0, 0});
    return buffer_check(&self->numbers, why) && input_list_add(&self->scanned, &copy, why);
}

static bool consider(indexer *self, input_file *file, failure *why)
{
    const input_format *format = self->format;
    if (file->splitting != WHOLE_AS_PACKED) {
        return true;
    }
    file->splitting = is_large(self, file) ? WHOLE_AS_PACKED : WHOLE_BY_DESIGN;
    if (format->skip_bad_files || file->expected <= self->settings.split_size ||
        file->expected < self->settings.rank_share / 4 ||
        (format->is_whole != NULL && format->is_whole(file->path))) {
        return true;
    }
    failure problem = {0};
    if (!stream_could_split(&self->bytes, file, &problem)) {
        /* The rank that reads a bad file says what is wrong with it. */
        return problem.status != MR_FAILED || fail_as(why, &problem);
    }
    candidate fresh = {.file = file,
                       .spacing = max_u64(self->settings.split_size / 2,
                                          format->takes_heads ? LEAST_SPLIT_WITH_HEAD : 1)};
    if (!byte_stream_open(&self->bytes, file, why) ||
        !ARRAY_APPEND(self->candidates, self->count, self->capacity, fresh, why)) {
        return false;
    }
    candidate *next = &self->candidates[self->count - 1];
    stored_file stored = byte_stream_stored(&self->bytes);
    return (stored.format != &XZ_CODEC || xz_list_blocks(&stored, add_point, next, why)) &&
           (next->index.size > 0 || plan_scan(self, next, &stored, why));
}

indexer *indexer_new(input_list *files, const input_format *format, index_settings settings,
                     failure *why)
{
    indexer *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->list = files;
    self->format = self->bytes.format = format;
    self->settings = settings;
    self->total = input_list_expected_bytes(files);
    self->scanned = (input_list){
        .sites = files->sites, .site_count = files->site_count, .site_size = files->site_size};
    for (size_t i = 0; i < files->count; i++) {
        if (!consider(self, &files->files[i], why)) {
            indexer_free(self);
            return NULL;
        }
    }
    return self;
}

void indexer_free(indexer *self)
{
    if (self == NULL) {
        return;
    }
    for (size_t i = 0; i < self->count; i++) {
        buffer_free(&self->candidates[i].index);
    }
    for (size_t i = 0; i < self->scanned.count; i++) {
        free((char *)self->scanned.files[i].path);
    }
    free(self->scanned.files);
    free(self->candidates);
    buffer_free(&self->numbers);
    byte_stream_free(&self->bytes);
    free(self);
}

split_plan *indexer_plan(const indexer *self, failure *why)
{
    input_format ranges = {.one_file_per_split = true};
    return split_plan_make(&self->scanned, &ranges, self->settings.split_size, NO_NOTES, why);
}

bool indexer_take(indexer *self, const split_plan *plan, uint32_t split, mr_bytes answer,
                  failure *why)
{
    frame_span span;
    if (answer.size != sizeof span) {
        return fail(why, "a scan's answer is malformed");
    }
    memcpy(&span, answer.data, sizeof span);
    self->answered += !split_plan_continues_file(plan, split);
    candidate *owner =
        &self->candidates[((const size_t *)(const void *)self->numbers.data)[self->answered - 1]];
    /* A range within a frame has none of its own, whatever looks like one. */
    if (span.start == span.end || span.end <= owner->end.stored) {
        return true;
    }
    owner->is_unusable |= span.is_unusable || span.start != owner->end.stored;
    add_point(owner, (seek_point){span.end, owner->end.unpacked + span.unpacked});
    return true;
}

static bool give_index(candidate *self, uint64_t extent, failure *why)
{
    if (!buffer_check(&self->index, why)) {
        return false;
    }
    input_file *file = self->file;
    file->index = buffer_bytes(&self->index);
    self->index = (buffer){0};
    file->extent = file->expected = extent;
    file->is_packed = false;
    file->splitting = SPLIT_BY_RANGES;
    return true;
}

/* A stream's last split takes all that is left. Too few splits would leave much to it, whereas too
 * many are only empty. */
static bool make_stream(indexer *self, candidate *chosen, failure *why)
{
    uint64_t stated = 0;
    uint64_t estimate = 0;
    if (!byte_stream_open(&self->bytes, chosen->file, why)) {
        return false;
    }
    stored_file stored = byte_stream_stored(&self->bytes);
    if (!stream_stated_size(&self->bytes, &stated, why) ||
        !frame_scan_estimate(&stored, &estimate, why)) {
        return false;
    }
    /* The size that gzip states wraps at 4 GiB. */
    bool is_plausible = stated >= estimate / 2 && (estimate < 2 * GIB || stated >= 4 * GIB);
    uint64_t extent = is_plausible ? stated : max_u64(stated, 2 * estimate);
    uint64_t memory = self->settings.memory;
    uint64_t least = max_u64(divide_up(extent, memory / MEMORY_PER_SPLIT), LEAST_CHUNK);
    uint64_t most = min_u64(memory / MEMORY_PER_CHUNK_BYTE, MOST_CHUNK);
    if (extent < 2 * LEAST_CHUNK || least > most) {
        return true;
    }
    seek_point ends[] = {{0, 0}, {stored.size, UNKNOWN_LENGTH}};
    buffer_clear(&chosen->index);
    buffer_append(&chosen->index, ends, sizeof ends);
    chosen->file->chunk_size = clamp_u64(self->settings.split_size, least, most);
    return give_index(chosen, extent, why);
}

static bool finish_candidate(indexer *self, candidate *next, failure *why)
{
    size_t points = seek_index_count(buffer_bytes(&next->index));
    bool is_xz = points > 0 && seek_index_at(buffer_bytes(&next->index), 0).stored > 0;
    if (points < 3 || next->is_unusable || (!is_xz && next->end.stored != next->file->size) ||
        next->end.unpacked >= UNKNOWN_LENGTH) {
        return !may_be_stream(self, next->file) || make_stream(self, next, why);
    }
    /* The last point moves to the end, past any frames that are too few for a split. */
    next->index.size -= sizeof next->end;
    buffer_append(&next->index, &next->end, sizeof next->end);
    return format_check_size(self->format, next->file->path, true, next->end.unpacked, why) &&
           give_index(next, next->end.unpacked, why);
}

bool indexer_finish(indexer *self, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->count; i++) {
        ok = finish_candidate(self, &self->candidates[i], why);
    }
    return ok;
}
