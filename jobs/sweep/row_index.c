#include "sweep/row_index.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "buffer.h"

enum {
    FIRST_PLACE = 8,
    MOST_CHAINS = 1 << 21
};

typedef struct chain {
    uint64_t first;
    uint64_t last;
} chain;

struct row_index {
    mr_task *task;
    FILE *file;
    uint64_t end;
    job_buffer line;
    size_t chain_count;
    chain chains[];
};

row_index *row_index_new(mr_task *task)
{
    size_t count = mr_size_limit(task) / sizeof(chain);
    count = count < MOST_CHAINS ? count : MOST_CHAINS;
    row_index *index = calloc(1, sizeof *index + count * sizeof(chain));
    if (index == NULL) {
        mr_fail(task, "out of memory");
        return NULL;
    }
    *index = (row_index){task, mr_farm_scratch_file(task), FIRST_PLACE, .chain_count = count};
    if (index->file == NULL) {
        free(index);
        return NULL;
    }
    return index;
}

void row_index_free(row_index *index)
{
    if (index != NULL) {
        fclose(index->file);
        free(index->line.data);
        free(index);
    }
}

static bool check_moved(const row_index *index, ssize_t moved, size_t wanted)
{
    if (moved != (ssize_t)wanted) {
        mr_fail(index->task, "cannot use a scratch file: %s", strerror(moved < 0 ? errno : ENOSPC));
    }
    return moved == (ssize_t)wanted;
}

static void write_at(const row_index *index, uint64_t place, const void *data, size_t size)
{
    check_moved(index, pwrite(fileno(index->file), data, size, (off_t)place), size);
}

static indexed_row read_row(const row_index *index, uint64_t place)
{
    indexed_row row;
    return place != 0 && place < index->end &&
                   check_moved(index, pread(fileno(index->file), &row, sizeof row, (off_t)place),
                               sizeof row)
               ? row
               : (indexed_row){0};
}

static void link_after(const row_index *index, chain *rows, uint64_t before, uint64_t place)
{
    if (before == 0) {
        rows->first = place;
    } else {
        write_at(index, before + offsetof(indexed_row, next), &place, sizeof place);
    }
}

void row_index_add(row_index *index, row_key key, mr_bytes line, bool failed)
{
    indexed_row row = {.place = index->end, .key = key, .size = line.size, .failed = failed};
    struct iovec parts[] = {{&row, sizeof row}, {(char *)line.data, line.size}};
    if (check_moved(index, pwritev(fileno(index->file), parts, 2, (off_t)row.place),
                    sizeof row + line.size)) {
        chain *rows = &index->chains[key.low % index->chain_count];
        link_after(index, rows, rows->last, row.place);
        rows->last = row.place;
        index->end += sizeof row + line.size;
    }
}

indexed_row row_index_take(row_index *index, row_key key)
{
    chain *rows = &index->chains[key.low % index->chain_count];
    uint64_t before = 0;
    indexed_row row = read_row(index, rows->first);
    for (; row.place != 0 && (row.key.low != key.low || row.key.high != key.high);
         row = read_row(index, row.next)) {
        before = row.place;
    }
    if (row.place != 0) {
        link_after(index, rows, before, row.next);
        rows->last = row.next == 0 ? before : rows->last;
        row.is_taken = true;
        write_at(index, row.place, &row, sizeof row);
    }
    return row;
}

indexed_row row_index_next(row_index *index, indexed_row row)
{
    return read_row(index, row.place == 0 ? FIRST_PLACE : row.place + sizeof row + row.size);
}

mr_bytes row_index_line(row_index *index, indexed_row row)
{
    char *line = job_buffer_reserve(index->task, &index->line, row.size);
    return line != NULL && check_moved(index,
                                       pread(fileno(index->file), line, row.size,
                                             (off_t)(row.place + sizeof row)),
                                       row.size)
               ? mr_bytes_of(line, row.size)
               : mr_string("");
}
