#include "stream/lines.h"

#define MIB ((size_t)1 << 20)
#define LONGEST_LINE (1024 * MIB) /* under any --memory */
#define LINES_IN_MEMORY 8

static inline void emit_pair(const stream_lines *lines, mr_task *task, mr_bytes line)
{
    mr_bytes key;
    mr_bytes value;
    line_split(&lines->format, line, &key, &value);
    lines->emit(task, key, value);
}

static inline void emit_line(const stream_lines *lines, mr_task *task, const char *line,
                             size_t size)
{
    const char *end = line + size - (size > 0 && line[size - 1] == '\r');
    for (const char *cr;
         lines->format.ends_at_cr && (cr = memchr(line, '\r', (size_t)(end - line))) != NULL;
         line = cr + 1) {
        emit_pair(lines, task, mr_bytes_of(line, (size_t)(cr - line)));
    }
    emit_pair(lines, task, mr_bytes_of(line, (size_t)(end - line)));
}

static void hold(stream_lines *lines, mr_task *task, const char *start, const char *end)
{
    size_t held = lines->partial_size;
    lines->partial_size += (size_t)(end - start);
    if (lines->partial_size > LONGEST_LINE) {
        mr_refuse(task, "the %s command printed a line of over 1 GiB, which no --memory admits",
                  lines->role);
    } else if (lines->partial_size <= mr_size_limit(task) &&
               job_buffer_reserve(task, &lines->partial, lines->partial_size) != NULL) {
        memcpy(lines->partial.data + held, start, (size_t)(end - start));
    }
}

void stream_lines_finish(stream_lines *lines, mr_task *task)
{
    size_t size = lines->partial_size;
    lines->partial_size = 0;
    if (size > mr_size_limit(task)) {
        mr_refuse(task, "the %s command printed a line of %zu bytes, which needs --memory %zuM",
                  lines->role, size, (size * LINES_IN_MEMORY + MIB - 1) / MIB);
    } else if (size > 0 && !mr_should_stop(task)) {
        emit_line(lines, task, lines->partial.data, size);
    }
}

void stream_lines_add(stream_lines *lines, mr_task *task, mr_bytes block)
{
    const char *at = block.data;
    const char *end = at + block.size;
    for (const char *line_end; (line_end = memchr(at, '\n', (size_t)(end - at))) != NULL;
         at = line_end + 1) {
        if (lines->partial_size == 0) {
            emit_line(lines, task, at, (size_t)(line_end - at));
        } else {
            hold(lines, task, at, line_end);
            stream_lines_finish(lines, task);
        }
    }
    hold(lines, task, at, end);
}
