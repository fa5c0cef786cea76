/* Rows as `cat` prints them. */
#ifndef RESULT_ROW_TEXT_H
#define RESULT_ROW_TEXT_H

#include "base/buffer.h"
#include "record/codec.h"
#include "record/schema.h"

/* Appends a key or value, or a whole row with its line end. */
void field_append_text(buffer *out, mr_type type, mr_bytes field);
void row_append_text(buffer *out, const result_schema *schema, const record *row);

#endif
