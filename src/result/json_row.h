/* Rows as JSON Lines: {"key":KEY,"value":VALUE}. Bytes that are not UTF-8 cannot be a JSON string,
 * and go in a member "key_base64" or "value_base64" instead. */
#ifndef RESULT_JSON_ROW_H
#define RESULT_JSON_ROW_H

#include "base/buffer.h"
#include "record/codec.h"
#include "record/schema.h"

bool json_can_hold(mr_bytes text);

/* These append what stands between a string's quotes. Base64 may be given in pieces whose sizes,
 * but for the last, are multiples of three. */
void json_append_escaped(buffer *out, mr_bytes text);
void json_append_base64(buffer *out, mr_bytes bytes);

/* Infinities and NaN become strings, and every other double has a point or an exponent. */
void json_append_number(buffer *out, mr_type type, mr_bytes field);

/* Reads a line as we write it, without its end, decoding it in place. The row may point into
 * `numbers`. */
bool json_parse_row(char *line, size_t size, const result_schema *schema, uint64_t numbers[2],
                    record *row);

#endif
