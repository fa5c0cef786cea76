/* A job with an input format of its own: the length of each sequence in FASTA files.
 *
 *     mpirun -np 4 fasta_lengths genomes/ -o lengths.h5
 *
 * A record is an entry: its name, an LF, and its lines joined. */
#include <stdlib.h>

#include <millrace/millrace.h>

static bool is_header(mr_bytes line)
{
    return line.size > 0 && line.data[0] == '>';
}

/* Returns false if the entry outgrows the limit. */
static bool append(mr_task *task, size_t *size, const char *data, size_t more)
{
    if (more > mr_size_limit(task) - *size) {
        mr_refuse(task, "a sequence is too long for this --memory");
        return false;
    }
    memcpy((char *)mr_local(task) + *size, data, more);
    *size += more;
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
    size_t size = 0; /* of the entry so far; 0 until this share's first header */
    for (bool ok = true; ok;) {
        bool in_share = mr_source_tell(source) < mr_source_end(source);
        bool has_line = (in_share || size > 0) && mr_source_read_line(source, &line);
        if (has_line && !is_header(line)) {
            ok = size == 0 || append(task, &size, line.data, line.size);
            continue;
        }
        ok = size == 0 || mr_source_deliver(source, mr_bytes_of(mr_local(task), size));
        size = 0;
        ok = ok && has_line && in_share && append(task, &size, line.data + 1, line.size - 1) &&
             append(task, &size, "\n", 1);
    }
}

static void map(mr_task *task, mr_bytes entry)
{
    size_t name_size = (size_t)((const char *)memchr(entry.data, '\n', entry.size) - entry.data);
    mr_emit_int(task, mr_bytes_of(entry.data, name_size), (int64_t)(entry.size - name_size - 1));
}

/* Only the pages that an entry touches take memory. */
static void begin_split(mr_task *task)
{
    mr_set_local(task, malloc(mr_size_limit(task)));
    if (mr_local(task) == NULL) {
        mr_fail(task, "out of memory");
    }
}

static void end_split(mr_task *task)
{
    free(mr_local(task));
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("fasta_lengths");
    mr_job_set_types(job, MR_BYTES, MR_INT64);
    mr_job_set_reader(job, read_fasta, MR_BYTE_RANGES);
    mr_job_set_hooks(job, MR_MAP, begin_split, end_split);
    mr_job_set_map(job, map);
    return mr_main(job, argc, argv);
}
