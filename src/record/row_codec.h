/* Rows as records: the key's columns become a key that memcmp orders, and the others a value. So
 * the sorter, the combiner and the shuffle know nothing of columns.
 *
 * A key or value of one column is that column's own bytes where that keeps its order, which makes a
 * plain pair the row of two columns. Otherwise each column is written in turn:
 *
 *   integers   a byte of sign and size, then that many bytes, the highest first
 *   doubles    a mark, then eight bytes; in a key, their rank, the highest first
 *   text       in a key a mark, the bytes with 0 and 1 escaped, and 0; else size plus one, bytes
 *   vectors    a mark, then each element as above for doubles; and fixed bytes likewise
 *   null       0xff, which sorts last; but 0 for text in a value
 *
 * A descending column has all bytes but a mark inverted. */
#ifndef RECORD_ROW_CODEC_H
#define RECORD_ROW_CODEC_H

#include "record/batch.h"
#include "record/codec.h"

/* The types of the records that the rows of a schema become. */
mr_type row_key_type(const mr_schema *schema);
mr_type row_value_type(const mr_schema *schema);

/* Whether its records hold the columns' own bytes, as a job without a schema would emit them. */
bool row_is_pair(const mr_schema *schema);

/* The keys, or the values, of a batch. Starts zeroed. It may point into the batch. */
typedef struct encoded_fields {
    mr_bytes *rows;
    size_t capacity;
    buffer memory;
    bool is_padded; /* WIDE_COPY bytes can be read from the start of each row */
} encoded_fields;

/* `columns` are those of the whole schema. A null in a column that is not nullable fails. */
bool row_encode_keys(encoded_fields *keys, const mr_schema *schema, const mr_column *columns,
                     size_t rows, failure *why);
bool row_encode_values(encoded_fields *values, const mr_schema *schema, const mr_column *columns,
                       size_t rows, failure *why);

/* Keys that memcmp orders whatever their columns, even where a record's key would be a number. */
bool row_encode_ordered_keys(encoded_fields *keys, const mr_batch *batch, failure *why);
void encoded_fields_free(encoded_fields *encoded);

/* The start of a key that holds its first `count` columns, by which rows can be grouped. */
mr_bytes row_key_prefix(const mr_schema *schema, mr_bytes key, size_t count);

/* Collects copies of records, and decodes them a column at a time. It borrows the schema. */
typedef struct row_decoder row_decoder;

row_decoder *row_decoder_new(const mr_schema *schema, failure *why);
void row_decoder_free(row_decoder *decoder);

/* Returns whether it has room for another; if not, take its batch first. */
bool row_decoder_add(row_decoder *decoder, mr_bytes key, mr_bytes value);

/* Gives the rows, which may be none, and starts afresh. They last until the next take. */
const mr_batch *row_decoder_take(row_decoder *decoder, failure *why);

#endif
