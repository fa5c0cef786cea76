#include "parquet/protocol.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "record/batch.h"

typedef union descriptor_room {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_room;

bool protocol_send(int socket, mr_bytes message, int fd)
{
    uint64_t size = message.size;
    struct iovec pieces[] = {{&size, sizeof size}, {(void *)message.data, message.size}};
    struct msghdr packet = {.msg_iov = pieces, .msg_iovlen = 2};
    descriptor_room room = {.bytes = {0}};
    if (fd >= 0) {
        room.header.cmsg_len = CMSG_LEN(sizeof fd);
        room.header.cmsg_level = SOL_SOCKET;
        room.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&room.header), &fd, sizeof fd);
        packet.msg_control = &room;
        packet.msg_controllen = sizeof room;
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL));
    if (sent < (ssize_t)sizeof size) {
        return false;
    }
    for (size_t done = (size_t)sent - sizeof size; done < size; done += (size_t)sent) {
        sent = TEMP_FAILURE_RETRY(send(socket, message.data + done, size - done, MSG_NOSIGNAL));
        if (sent < 0) {
            return false;
        }
    }
    return true;
}

bool protocol_receive(int socket, buffer *message, int *fd)
{
    uint64_t size;
    descriptor_room room;
    struct msghdr packet = {.msg_iov = &(struct iovec){&size, sizeof size},
                            .msg_iovlen = 1,
                            .msg_control = &room,
                            .msg_controllen = sizeof room};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_WAITALL)) != sizeof size) {
        return false;
    }
    *fd = -1;
    if (CMSG_FIRSTHDR(&packet) != NULL) {
        memcpy(fd, CMSG_DATA(&room.header), sizeof *fd);
    }
    buffer_clear(message);
    if (buffer_reserve(message, size + WIDE_COPY) == NULL) {
        return false;
    }
    while (message->size < size) {
        ssize_t got = TEMP_FAILURE_RETRY(
            recv(socket, message->data + message->size, size - message->size, MSG_WAITALL));
        if (got <= 0) {
            return false;
        }
        message->size += (size_t)got;
    }
    return true;
}

void protocol_put_field(buffer *out, const mr_field *field)
{
    buffer_put_string(out, field->name);
    buffer_put_u64(out, (uint32_t)field->type);
    buffer_put_u64(out, field->length);
    buffer_put_u64(out, field->utc);
}

mr_field protocol_get_field(cursor *in)
{
    mr_field field = {.name = cursor_string(in), .nullable = true};
    field.type = (mr_type)cursor_u32(in);
    field.length = cursor_u32(in);
    field.utc = cursor_u64(in) != 0;
    return field;
}

static void put_aligned(buffer *out, const void *data, size_t size)
{
    buffer_put_u64(out, size);
    buffer_append(out, &(uint64_t){0}, -out->size % sizeof(uint64_t));
    buffer_append(out, data, size);
}

static mr_bytes get_aligned(cursor *in)
{
    size_t size = cursor_u64(in);
    size_t padding = -(uintptr_t)in->rest.data % sizeof(uint64_t);
    if (in->failed || padding > in->rest.size || size > in->rest.size - padding) {
        in->failed = true;
        return mr_no_value();
    }
    mr_bytes bytes = mr_bytes_of(in->rest.data + padding, size);
    in->rest = mr_bytes_of(bytes.data + size, in->rest.size - padding - size);
    return bytes;
}

static void put_text(buffer *out, const mr_column *column, size_t rows)
{
    size_t size = (rows + 1) * sizeof(int32_t);
    int32_t first = column->offsets[0];
    put_aligned(out, column->offsets, size);
    for (size_t i = 0; first != 0 && !out->failed && i <= rows; i++) {
        ((int32_t *)(void *)(out->data + out->size - size))[i] -= first;
    }
    put_aligned(out, column->data != NULL ? (const char *)column->data + first : "",
                (size_t)(column->offsets[rows] - first));
}

void protocol_put_batch(buffer *out, const mr_batch *batch)
{
    size_t rows = batch->rows;
    size_t bitmap = divide_up(rows, 8);
    buffer_put_u64(out, rows);
    for (size_t i = 0; rows > 0 && i < batch->schema->count; i++) {
        const mr_field *field = &batch->schema->fields[i];
        const mr_column *column = &batch->columns[i];
        put_aligned(out, column->validity, column->validity != NULL ? bitmap : 0);
        if (field_is_variable(field)) {
            put_text(out, column, rows);
        } else {
            put_aligned(out, NULL, 0);
            put_aligned(out, column->data,
                        field->type == MR_BOOL ? bitmap : rows * field_width(field));
        }
    }
}

size_t protocol_get_batch(cursor *in, size_t count, mr_column *columns)
{
    size_t rows = cursor_u64(in);
    for (size_t i = 0; rows > 0 && i < count; i++) {
        mr_bytes validity = get_aligned(in);
        mr_bytes offsets = get_aligned(in);
        columns[i] = (mr_column){
            .validity = validity.size > 0 ? (const uint8_t *)validity.data : NULL,
            .offsets = offsets.size > 0 ? (const int32_t *)(const void *)offsets.data : NULL,
            .data = get_aligned(in).data};
    }
    return rows;
}
