/* A job with an input format of its own: the length of each sequence in FASTA files.
 *
 *     fasta_lengths --ranks 4 genomes/ -o lengths.h5
 *
 * A record is an entry: its name, an LF, and its lines joined. */
#include <stdlib.h>

#include <millrace/millrace.h>

static bool is_header(mr_bytes line)
{
    return line.size > 0 && line.data[0] == '>';
}

typedef struct entry {
    char *data;
    size_t size; /* 0 until this share's first header */
    size_t capacity;
} entry;

static bool append(mr_task *task, entry *so_far, const char *data, size_t more)
{
    size_t size = so_far->size + more;
    if (size > mr_size_limit(task)) {
        mr_refuse(task, "a sequence is too long for this --memory");
        return false;
    }
    if (size >= so_far->capacity) {
        char *grown = realloc(so_far->data, 2 * size + 1);
        if (grown == NULL) {
            mr_fail(task, "out of memory");
            return false;
        }
        *so_far = (entry){grown, so_far->size, 2 * size + 1};
    }
    memcpy(so_far->data + so_far->size, data, more);
    so_far->size = size;
    return true;
}

static void read_fasta(mr_task *task, mr_source *source)
{
    mr_bytes line;
    /* The line that the byte before the share is in belongs to an earlier share. */
    if (mr_source_start(source) > 0) {
        mr_source_seek(source, mr_source_start(source) - 1);
        mr_source_read_line(source, &line);
    }
    entry next = {0};
    for (bool ok = true; ok;) {
        bool in_share = mr_source_tell(source) < mr_source_end(source);
        bool has_line = (in_share || next.size > 0) && mr_source_read_line(source, &line);
        if (has_line && !is_header(line)) {
            ok = next.size == 0 || append(task, &next, line.data, line.size);
            continue;
        }
        ok = next.size == 0 || mr_source_deliver(source, mr_bytes_of(next.data, next.size));
        next.size = 0;
        ok = ok && has_line && in_share && append(task, &next, line.data + 1, line.size - 1) &&
             append(task, &next, "\n", 1);
    }
    free(next.data);
}

static void map(mr_task *task, mr_bytes text)
{
    size_t name_size = (size_t)((const char *)memchr(text.data, '\n', text.size) - text.data);
    mr_emit_int(task, mr_bytes_of(text.data, name_size), (int64_t)(text.size - name_size - 1));
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("fasta_lengths");
    mr_job_set_types(job, MR_BYTES, MR_INT64);
    mr_job_set_reader(job, read_fasta, MR_BYTE_RANGES);
    mr_job_set_map(job, map);
    return mr_main(job, argc, argv);
}
