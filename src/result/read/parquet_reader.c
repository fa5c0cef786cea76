/* Reading a Parquet part as batches. */
#include <stdlib.h>

#include "base/array.h"
#include "parquet/parquet.h"
#include "result/read/part_reader.h"
#include "result/write/format_writer.h"

typedef struct parquet_source {
    batch_source source;
    mr_field pair[2];
    mr_schema columns;
    parquet_reader *reader;
} parquet_source;

static const mr_batch *next(batch_source *source, failure *why)
{
    const mr_batch *batch =
        parquet_reader_next(((parquet_source *)source)->reader, &(uint64_t){0}, why);
    return batch != NULL && batch->rows > 0 ? batch : NULL;
}

static void free_source(batch_source *source)
{
    parquet_reader_close(((parquet_source *)source)->reader);
    free(source);
}

batch_source *parquet_part_open(const part_file *part, failure *why)
{
    parquet_source *self = part_check_bytes(part, why) ? array_new(1, sizeof *self, why) : NULL;
    if (self == NULL) {
        return NULL;
    }
    self->source = (batch_source){next, free_source};
    self->columns = writer_columns(&part->schema, self->pair);
    parquet_request all = {part->path, &self->columns, 0, UINT64_MAX, INT64_MAX};
    self->reader = parquet_reader_open(&all, why);
    if (self->reader == NULL) {
        free(self);
        return NULL;
    }
    return &self->source;
}
