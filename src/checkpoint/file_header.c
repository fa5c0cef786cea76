#include "checkpoint/file_header.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"

enum {
    FORMAT_VERSION = 1
};

static const char MAGIC[8] = {'M', 'R', 'C', 'K', 'P', 'T', '\r', '\n'};

/* Little-endian. The version's complement tells a newer format from a damaged number. */
typedef struct header {
    char magic[sizeof MAGIC];
    uint32_t version;
    uint32_t version_complement;
    uint64_t body_size;
    uint64_t checksum;
} header;

void file_header_wrap(mr_bytes body, buffer *out)
{
    header head = {.version = FORMAT_VERSION,
                   .version_complement = ~(uint32_t)FORMAT_VERSION,
                   .body_size = body.size,
                   .checksum = hash_bytes(body, 0)};
    memcpy(head.magic, MAGIC, sizeof MAGIC);
    buffer_append(out, &head, sizeof head);
    buffer_append(out, body.data, body.size);
}

static file_header_state read_file_header(int fd, const char *path, buffer *body, failure *why)
{
    struct stat status;
    header head;
    if (fstat(fd, &status) != 0) {
        fail_errno(why, "cannot read %s", path);
        return FILE_HEADER_FAILED;
    }
    if ((uint64_t)status.st_size < sizeof head) {
        return FILE_HEADER_TORN;
    }
    if (!file_read_at(fd, &head, sizeof head, 0, path, why)) {
        return FILE_HEADER_FAILED;
    }
    if (memcmp(head.magic, MAGIC, sizeof MAGIC) != 0 || head.version != ~head.version_complement) {
        return FILE_HEADER_TORN;
    }
    if (head.version > FORMAT_VERSION) {
        refuse(why,
               "%s has checkpoint format %" PRIu32 ", and this Millrace reads up to %d: use a"
               " newer one",
               path, head.version, FORMAT_VERSION);
        return FILE_HEADER_FAILED;
    }
    if (head.body_size > (uint64_t)status.st_size - sizeof head) {
        return FILE_HEADER_TORN;
    }
    buffer_clear(body);
    char *room = buffer_reserve(body, head.body_size);
    if (!buffer_check(body, why) ||
        !file_read_at(fd, room, head.body_size, sizeof head, path, why)) {
        return FILE_HEADER_FAILED;
    }
    body->size = head.body_size;
    return hash_bytes(buffer_bytes(body), 0) == head.checksum ? FILE_HEADER_WHOLE
                                                              : FILE_HEADER_TORN;
}

file_header_state file_header_load(const char *path, buffer *body, uint64_t *size, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT || fail_errno(why, "cannot read %s", path) ? FILE_HEADER_TORN
                                                                          : FILE_HEADER_FAILED;
    }
    file_header_state state = read_file_header(fd, path, body, why);
    close(fd);
    if (size != NULL) {
        *size = sizeof(header) + body->size;
    }
    return state;
}

bool file_header_save(const char *path, const buffer *body, failure *why)
{
    buffer contents = {0};
    file_header_wrap(buffer_bytes(body), &contents);
    bool ok = buffer_check(body, why) && buffer_check(&contents, why) &&
              file_replace_private(path, buffer_bytes(&contents), why);
    buffer_free(&contents);
    return ok;
}
