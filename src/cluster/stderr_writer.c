#include "cluster/stderr_writer.h"

#include "base/notes.h"

/* Line by line, so that no line is torn by another rank's. */
static void write_lines(work_item *work)
{
    buffer *text = &((stderr_writer *)work)->writing;
    for (size_t at = 0, size = 0; at < text->size; at += size) {
        const char *end = memchr(text->data + at, '\n', text->size - at);
        size = end != NULL ? (size_t)(end + 1 - text->data) - at : text->size - at;
        say_raw(mr_bytes_of(text->data + at, size));
    }
    buffer_free(text);
}

bool stderr_writer_open(stderr_writer *writer, failure *why)
{
    say_defer(&writer->pending);
    return io_thread_open(&writer->io, write_lines, why);
}

void stderr_writer_close(stderr_writer *writer)
{
    say_defer(NULL);
    executor_free(writer->io.thread);
    say_raw(buffer_bytes(&writer->pending));
    buffer_free(&writer->pending);
}

bool stderr_writer_poll(stderr_writer *writer)
{
    bool idle = io_thread_is_idle(&writer->io);
    if (!idle || writer->pending.size == 0) {
        return idle;
    }
    writer->writing = writer->pending;
    writer->pending = (buffer){0};
    io_thread_start(&writer->io);
    return false;
}
