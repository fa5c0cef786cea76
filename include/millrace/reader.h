/* A job's own input format. Nothing here is collective.
 *
 * A reader is called once for each file of a split. It reads bytes from the source and delivers
 * records, each of which map then gets. A source that meets an error fails the attempt itself,
 * and from then on behaves as if it had ended. */
#ifndef MILLRACE_READER_H
#define MILLRACE_READER_H

#include <millrace/types.h>

/* One file, open at the start of this reader's share. It lasts until the reader returns. */
typedef struct mr_source mr_source;

/* Reports malformed input with mr_refuse. It must deliver the same records in every attempt. */
typedef void mr_read_fn(mr_task *task, mr_source *source);

typedef enum mr_sharing {
    /* A share is always a whole file, an archive too. Only gzip and zstd are unpacked. */
    MR_WHOLE_FILES,
    /* A share of a plain file may be any range of its bytes. The reader delivers the records that
     * begin in its share, and reads before and beyond it as it needs. */
    MR_BYTE_RANGES
} mr_sharing;

/* Has `read` make the records of each file, in place of the splitting into lines. */
MR_API void mr_job_set_reader(mr_job *job, mr_read_fn *read, mr_sharing sharing);

MR_API const char *mr_source_path(const mr_source *source);

/* Whether this is a compressed file, or a member of an archive, that comes unpacked and whole. It
 * cannot seek, and its end and size are UINT64_MAX. A compressed file that is split behaves as a
 * plain one instead, except that its size and its last share's end may be UINT64_MAX. */
MR_API bool mr_source_is_compressed(const mr_source *source);

/* The share is the bytes from start up to end. The size is the file's when the job began. */
MR_API uint64_t mr_source_start(const mr_source *source);
MR_API uint64_t mr_source_end(const mr_source *source);
MR_API uint64_t mr_source_size(const mr_source *source);

/* The offset of the next byte to be read. */
MR_API uint64_t mr_source_tell(const mr_source *source);
MR_API bool mr_source_seek(mr_source *source, uint64_t offset);

/* Returns how many bytes it read: fewer than `size` only at the end of the file. */
MR_API size_t mr_source_read(mr_source *source, void *data, size_t size);

/* Reads through the next LF, and gives the line without its LF or CRLF; false at the end of the
 * file. The line lasts until the next read or seek. One over mr_size_limit refuses the job. */
MR_API bool mr_source_read_line(mr_source *source, mr_bytes *line);

/* Hands one record to map. False once no more are wanted: the reader should then return. */
MR_API bool mr_source_deliver(mr_source *source, mr_bytes record);

#endif
