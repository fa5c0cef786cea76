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

typedef struct encoding {
    record_source source;
    batch_source *batches;
    encoded_fields keys;
    encoded_fields values;
    record rows[BATCH_MOST_ROWS];
} encoding;

static bool encode_rows(record_source *source, failure *why)
{
    encoding *from = (encoding *)source;
    const mr_batch *batch = from->batches->next(from->batches, why);
    source->count = 0;
    if (batch == NULL ||
        !row_encode_keys(&from->keys, batch->schema, batch->columns, batch->rows, why) ||
        !row_encode_values(&from->values, batch->schema, batch->columns, batch->rows, why)) {
        return !failure_is_set(why);
    }
    for (size_t i = 0; i < batch->rows; i++) {
        from->rows[i] = (record){from->keys.rows[i], from->values.rows[i]};
    }
    source->count = batch->rows;
    return true;
}

static bool take_pairs(record_source *source, failure *why)
{
    encoding *from = (encoding *)source;
    const mr_batch *batch = from->batches->next(from->batches, why);
    source->count = batch != NULL ? batch->rows : 0;
    for (size_t i = 0; i < source->count; i++) {
        const mr_field *fields = batch->schema->fields;
        from->rows[i].key = mr_value_at(&fields[0], &batch->columns[0], i);
        from->rows[i].value = batch->schema->count > 1
                                  ? mr_value_at(&fields[1], &batch->columns[1], i)
                                  : mr_no_value();
    }
    return !failure_is_set(why);
}

static void free_encoding(record_source *source)
{
    encoding *from = (encoding *)source;
    batch_source_free(from->batches);
    encoded_fields_free(&from->keys);
    encoded_fields_free(&from->values);
    free(from);
}

record_source *records_of_batches(batch_source *batches, const result_schema *schema, failure *why)
{
    encoding *from = batches != NULL ? array_new(1, sizeof *from, why) : NULL;
    if (from == NULL) {
        batch_source_free(batches);
        return NULL;
    }
    from->source = (record_source){schema_is_table(schema) ? encode_rows : take_pairs,
                                   free_encoding, from->rows, 0};
    from->batches = batches;
    return &from->source;
}
