#include "result/read/convert.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/row_codec.h"

typedef struct decoding {
    batch_source source;
    merge *rows;
    bool has_ended;
    mr_field pair[2];
    mr_schema columns;
    row_decoder *decoder;
} decoding;

static const mr_batch *decode_next(batch_source *source, failure *why)
{
    decoding *from = (decoding *)source;
    for (record row; !from->has_ended;) {
        from->has_ended = !merge_next(from->rows, &row, why);
        if (from->has_ended || !row_decoder_add(from->decoder, row.key, row.value)) {
            break;
        }
    }
    const mr_batch *batch = failure_is_set(why) ? NULL : row_decoder_take(from->decoder, why);
    return batch != NULL && batch->rows > 0 ? batch : NULL;
}

static void free_decoding(batch_source *source)
{
    decoding *from = (decoding *)source;
    merge_close(from->rows);
    row_decoder_free(from->decoder);
    free(from);
}

batch_source *batches_of_records(merge *rows, const result_schema *schema, failure *why)
{
    decoding *from = rows != NULL ? array_new(1, sizeof *from, why) : NULL;
    if (from == NULL) {
        merge_close(rows);
        return NULL;
    }
    *from = (decoding){.source = {decode_next, free_decoding}, .rows = rows};
    from->columns = schema_columns(schema, from->pair);
    from->decoder = row_decoder_new(&from->columns, why);
    if (from->decoder == NULL) {
        free_decoding(&from->source);
        return NULL;
    }
    return &from->source;
}
