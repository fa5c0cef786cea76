/* A job's own format: its reader makes the records, from an mr_source. */
#include "input/text/stream_format.h"

struct mr_source {
    byte_stream *bytes;
    byte_range share;
    record_buffer *held; /* the bytes just before the stream's offset */
    size_t used;         /* how many of those the reader has had */
    size_t step;         /* reads start small, since a seek may follow */
    delivery *to;
    uint64_t progress;
    uint64_t record_offset; /* where the reader was when it last delivered or sought */
    failure *why;
};

static bool is_live(const mr_source *source)
{
    return !failure_is_set(source->why) && !source->to->finished;
}

static size_t unread(const mr_source *source)
{
    return source->held->size - source->used;
}

const char *mr_source_path(const mr_source *source)
{
    return source->bytes->path;
}

bool mr_source_is_compressed(const mr_source *source)
{
    return source->bytes->file->is_packed;
}

uint64_t mr_source_start(const mr_source *source)
{
    return source->share.start;
}

static uint64_t unless_unknown(const mr_source *source, uint64_t offset)
{
    return mr_source_is_compressed(source) || offset == UNKNOWN_LENGTH ? UINT64_MAX : offset;
}

uint64_t mr_source_end(const mr_source *source)
{
    return unless_unknown(source, source->share.end);
}

uint64_t mr_source_size(const mr_source *source)
{
    return unless_unknown(source, input_file_length(source->bytes->file));
}

uint64_t mr_source_tell(const mr_source *source)
{
    return source->bytes->offset - unread(source);
}

bool mr_source_seek(mr_source *source, uint64_t offset)
{
    if (mr_source_is_compressed(source)) {
        return refuse(source->why, "%s is compressed, and this job's reader must seek in it",
                      mr_source_path(source));
    }
    uint64_t end = source->bytes->offset;
    if (offset <= end && end - offset <= source->held->size) {
        source->used = source->held->size - (size_t)(end - offset);
    } else {
        source->held->size = source->used = 0;
        source->step = HEAD_SIZE;
        byte_stream_select(source->bytes, offset, UINT64_MAX);
    }
    source->record_offset = mr_source_tell(source);
    return is_live(source);
}

/* False if no byte was added. */
static bool read_more(mr_source *source)
{
    record_buffer *held = source->held;
    size_t got = 0;
    if (!record_buffer_shift(held, source->used, source->bytes->format->size_limit + 1,
                             source->why)) {
        return false;
    }
    source->used = 0;
    byte_stream_read(source->bytes, held->data + held->size, source->step, &got, source->why);
    source->step = min_u64(2 * source->step, READ_SIZE);
    held->size += got;
    return got > 0;
}

size_t mr_source_read(mr_source *source, void *data, size_t size)
{
    size_t done = 0;
    while (done < size && is_live(source)) {
        if (unread(source) == 0 && size - done >= source->step) {
            size_t got = 0;
            source->held->size = source->used = 0;
            byte_stream_read(source->bytes, (char *)data + done, size - done, &got, source->why);
            return done + got;
        }
        if (unread(source) == 0 && !read_more(source)) {
            break;
        }
        size_t part = min_u64(size - done, unread(source));
        memcpy((char *)data + done, source->held->data + source->used, part);
        source->used += part;
        done += part;
    }
    return done;
}

/* The next LF among the unread bytes, past the first `searched`. */
static const char *find_line_end(const mr_source *source, size_t searched)
{
    size_t left = unread(source) - searched;
    return left > 0 ? memchr(source->held->data + source->used + searched, '\n', left) : NULL;
}

static bool refuse_long_line(mr_source *source)
{
    uint64_t start = mr_source_tell(source);
    const char *end = NULL;
    while ((end = find_line_end(source, 0)) == NULL) {
        source->used = source->held->size;
        if (mr_source_tell(source) - start > LARGEST_RECORD || !read_more(source)) {
            break;
        }
    }
    if (end != NULL) {
        source->used = (size_t)(end - source->held->data);
    }
    return format_refuse_record(mr_source_path(source), start, mr_source_tell(source) - start,
                                source->why);
}

bool mr_source_read_line(mr_source *source, mr_bytes *line)
{
    size_t limit = source->bytes->format->size_limit;
    const char *end = NULL;
    for (size_t searched = 0; is_live(source) && (end = find_line_end(source, searched)) == NULL;) {
        searched = unread(source);
        if (searched > limit + 1) {
            return refuse_long_line(source);
        }
        if (!read_more(source)) {
            break;
        }
    }
    if (!is_live(source) || unread(source) == 0) {
        return false;
    }
    const char *start = source->held->data + source->used;
    size_t size = end != NULL ? (size_t)(end - start) : unread(source);
    *line = mr_bytes_of(start, size - (size > 0 && start[size - 1] == '\r'));
    if (line->size > limit) {
        return refuse_long_line(source);
    }
    source->used += size + (end != NULL);
    return true;
}

bool mr_source_deliver(mr_source *source, mr_bytes record)
{
    if (!is_live(source)) {
        return false;
    }
    uint64_t offset = source->record_offset;
    if (record.size > source->bytes->format->size_limit) {
        return format_refuse_record(mr_source_path(source), offset, record.size, source->why);
    }
    /* Offsets name skipped records, so two must never share one. */
    source->record_offset = max_u64(mr_source_tell(source), offset + 1);
    uint64_t progress = source->progress;
    source->progress += record.size + 1;
    return deliver_at(source->to, record.data != NULL ? record : mr_string(""), MR_ONE_RECORD,
                      offset, progress);
}

static bool recognise(const input_format *format, const char *path, const mr_bytes *head)
{
    (void)path;
    return head != NULL && format->read != NULL;
}

static bool probe(file_context *context, failure *why)
{
    bool ok = stream_probe(context, why);
    if (format_takes_whole_files(context->format)) {
        context->file.splitting = WHOLE_BY_DESIGN;
    }
    return ok;
}

static bool run_reader(file_context *context, byte_range share, failure *why)
{
    stream_state *state = context->state;
    mr_source source = {
        .bytes = context->bytes,
        .share = share,
        .held = &state->held,
        .step = HEAD_SIZE,
        .to = &context->to,
        .record_offset = share.start,
        .why = why,
    };
    if (!text_stream_select(&state->text, share.start, UINT64_MAX, why)) {
        return false;
    }
    context->format->read(context->to.request->task, &source);
    context->to.end = source.progress;
    record_buffer_clear(&state->held);
    return !failure_is_set(why);
}

static bool read_file(file_context *context, failure *why)
{
    return stream_read(context, run_reader, false, why);
}

const file_format SOURCE_FORMAT = {
    .recognise = recognise,
    .probe = probe,
    .read = read_file,
    .unit = "bytes",
    .reads_empty_files = true,
    .state_size = sizeof(stream_state),
    .free_state = stream_state_free,
};
