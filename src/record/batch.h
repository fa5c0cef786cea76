/* Building batches. Parsers and decoders write straight into the buffers of a column. */
#ifndef RECORD_BATCH_H
#define RECORD_BATCH_H

#include <millrace/batch.h>

#include "base/buffer.h"

enum {
    /* A batch ends at whichever comes first, so that it stays in the cache. */
    BATCH_MOST_ROWS = 1024,
    BATCH_MOST_BYTES = 256 * 1024,
    /* A short value may be copied by one move of this size, which reaches past its end. */
    WIDE_COPY = 32
};

static inline bool field_is_variable(const mr_field *field)
{
    return field->type == MR_TEXT || field->type == MR_BYTES;
}

/* The size of each value, as mr_builder_add takes it; 0 for text and bytes. */
size_t field_width(const mr_field *field);

/* One allocation, for free. */
mr_schema *schema_copy(const mr_schema *schema, failure *why);

/* Fails unless a job's batch has the types of the schema. `verb` is what the job did with it. */
bool batch_check_types(const mr_batch *batch, const mr_schema *declared, const char *verb,
                       failure *why);

/* Fails for a null in a column that is not nullable. */
bool column_check_nulls(const mr_field *field, const mr_column *column, size_t rows, failure *why);

/* Some rows of a batch, from a multiple of 8 on. `columns` is room for the result's. */
mr_batch batch_slice(const mr_batch *batch, size_t first, size_t rows, mr_column *columns);

typedef struct batch_sink {
    bool (*take)(void *context, const mr_batch *batch, failure *why);
    void *context;
} batch_sink;

typedef struct column_builder {
    size_t rows;
    buffer data;     /* a byte for each MR_BOOL, until the batch is taken */
    buffer offsets;  /* of int32_t */
    buffer validity; /* up to the last null */
} column_builder;

struct mr_builder {
    mr_batch batch;
    bool failed;
    column_builder columns[];
};

/* Appends `count` rows of a fixed width, and returns where their values go; or NULL. */
void *builder_extend(mr_builder *builder, size_t column, size_t count);

/* Room for rows of text or bytes. Row i ends at data + ends[i], and the first starts at ends[-1].
 */
typedef struct text_room {
    char *data; /* NULL without memory */
    int32_t *ends;
} text_room;

/* Appends `count` rows of at most `bytes` in all. WIDE_COPY more bytes may be overwritten. */
text_room builder_extend_text(mr_builder *builder, size_t column, size_t count, size_t bytes);

/* Marks a row that was appended. */
void builder_set_null(mr_builder *builder, size_t column, size_t row);

#endif
