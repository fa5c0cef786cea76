#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/varint.h"

void buffer_free(buffer *out)
{
    free(out->data);
    *out = (buffer){0};
}

void buffer_clear(buffer *out)
{
    out->size = 0;
    out->failed = false;
}

char *buffer_reserve(buffer *out, size_t extra)
{
    if (out->failed || extra > SIZE_MAX / 2 - out->size) {
        out->failed = true;
        return NULL;
    }
    if (out->data == NULL || extra > out->capacity - out->size) {
        size_t capacity = max_u64(max_u64(out->size + extra, 64), out->capacity * 3 / 2);
        char *moved = realloc(out->data, capacity);
        if (moved == NULL) {
            out->failed = true;
            return NULL;
        }
        out->data = moved;
        out->capacity = capacity;
    }
    return out->data + out->size;
}

void buffer_append(buffer *out, const void *data, size_t size)
{
    char *room = buffer_reserve(out, size);
    if (room != NULL && size > 0) {
        memcpy(room, data, size);
        out->size += size;
    }
}

void buffer_printf(buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = size >= 0 ? buffer_reserve(out, (size_t)size + 1) : NULL;
    if (room == NULL) {
        out->failed = true;
        return;
    }
    va_start(arguments, format);
    vsnprintf(room, (size_t)size + 1, format, arguments);
    va_end(arguments);
    out->size += (size_t)size;
}

void buffer_put_u64(buffer *out, uint64_t number)
{
    char *room = buffer_reserve(out, VARINT_MAX_SIZE);
    if (room != NULL) {
        out->size += (size_t)(varint_write(room, number) - room);
    }
}

void buffer_put_double(buffer *out, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    buffer_put_u64(out, bits);
}

void buffer_put_bytes(buffer *out, mr_bytes bytes)
{
    buffer_put_u64(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

void buffer_put_string(buffer *out, const char *text)
{
    buffer_put_bytes(out, mr_bytes_of(text, strlen(text) + 1));
}

uint64_t cursor_u64(cursor *in)
{
    uint64_t number = 0;
    const char *next = NULL;
    if (!in->failed && in->rest.size > 0) {
        next = varint_read(in->rest.data, in->rest.data + in->rest.size, &number);
    }
    if (next == NULL) {
        in->failed = true;
        return 0;
    }
    in->rest = mr_bytes_of(next, in->rest.size - (size_t)(next - in->rest.data));
    return number;
}

uint32_t cursor_u32(cursor *in)
{
    uint64_t number = cursor_u64(in);
    in->failed |= number > UINT32_MAX;
    return in->failed ? 0 : (uint32_t)number;
}

double cursor_double(cursor *in)
{
    uint64_t bits = cursor_u64(in);
    return mr_as_double(mr_bytes_of(&bits, sizeof bits));
}

size_t cursor_count(cursor *in)
{
    uint64_t count = cursor_u64(in);
    in->failed |= count > in->rest.size;
    return in->failed ? 0 : count;
}

mr_bytes cursor_bytes(cursor *in)
{
    size_t size = cursor_count(in);
    if (in->failed) {
        return mr_string("");
    }
    mr_bytes bytes = mr_bytes_of(in->rest.data, size);
    in->rest = mr_bytes_of(bytes.data + size, in->rest.size - size);
    return bytes;
}

const char *cursor_string(cursor *in)
{
    mr_bytes bytes = cursor_bytes(in);
    in->failed |= bytes.size == 0 || bytes.data[bytes.size - 1] != '\0';
    return in->failed ? "" : bytes.data;
}
