/* One text file. Its pieces are equal shares of the bytes of all the fragments. */
#include "result/assemble/formats.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "result/commit/join_text.h"

enum {
    BLOCK = 256 * KIB
};

bool text_render_piece(const piece_request *piece, const char *path, failure *why)
{
    const part_merge_request *rows = &piece->rows;
    const result_form *whole = &piece->plan->whole;
    writer_settings settings = {whole->schema, whole->stored, OUTPUT_FILE, PART_FRAGMENT,
                                rows->memory / 2};
    struct stat status = {0};
    bool ok = rows->part_count == 0 ||
              ((rows->parts->summary.form == PART_KEYED_LINES
                    ? join_text(rows, &settings, path, why)
                    : format_write_all(rows, &settings, path, NULL, why)) &&
               (stat(path, &status) == 0 || fail_errno(why, "cannot read %s", path)));
    buffer_put_u64(piece->answer, (uint64_t)status.st_size);
    return ok && buffer_check(piece->answer, why);
}

static size_t count_sums(const assembly_plan *plan)
{
    (void)plan;
    return 0;
}

static uint64_t size_of_text(const assembly_plan *plan)
{
    uint64_t size = 0;
    for (size_t i = 0; i < plan->part_count; i++) {
        size += plan->parts[i].summary.bytes;
    }
    return size;
}

static bool lay_out(assembly_plan *plan, failure *why)
{
    writer_settings settings = {plan->whole.schema, plan->whole.stored, OUTPUT_FILE, PART_FINAL, 0};
    uint64_t address = 0;
    part_merge_request parts = {.parts = plan->parts, .part_count = plan->part_count};
    bool ok = join_text_around(&parts, &settings, plan->file, size_of_text(plan), &address, why);
    buffer_append(&plan->addresses, &address, sizeof address);
    return ok;
}

static bool copy_bytes(const part_file *part, uint64_t first, uint64_t end, file_extent *to,
                       const interrupt *stop, failure *why)
{
    int fd = open(part->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", part->path);
    }
    char *block = malloc(BLOCK);
    bool ok = block != NULL || fail_memory(why);
    for (size_t size; ok && first < end; first += size) {
        size = min_u64(end - first, BLOCK - to->position % BLOCK);
        ok = interrupt_check(stop, why) && file_read_at(fd, block, size, first, part->path, why) &&
             extent_append(to, block, size, why);
    }
    free(block);
    close(fd);
    return ok;
}

static bool write_piece(const piece_request *piece, failure *why)
{
    const assembly_plan *plan = piece->plan;
    uint64_t size = size_of_text(plan);
    uint64_t share = divide_up(size, plan->pieces);
    uint64_t first = min_u64(share * piece->task->number, size);
    uint64_t end = min_u64(first + share, size);
    file_extent to = {0};
    extent_place(&to, piece->file, *assembly_addresses(plan) + first, end - first, BLOCK);
    bool ok = true;
    uint64_t before = 0;
    for (const part_file *part = plan->parts; ok && before < end; before += part++->summary.bytes) {
        uint64_t from = max_u64(first, before) - before;
        uint64_t until = min_u64(end - before, part->summary.bytes);
        ok = from >= until || (part_check_size(part, why) &&
                               copy_bytes(part, from, until, &to, piece->task->stop, why));
    }
    ok = ok && extent_flush(&to, why);
    buffer_free(&to.held);
    return ok;
}

const assembly_format TEXT_ASSEMBLY = {count_sums, lay_out, write_piece, NULL};
