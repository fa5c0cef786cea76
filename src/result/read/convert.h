/* Reading records as batches and batches as records, by record/row_codec.h. */
#ifndef RESULT_READ_CONVERT_H
#define RESULT_READ_CONVERT_H

#include "record/batch_source.h"
#include "record/schema.h"
#include "sort/merge.h"

/* Takes over `rows`, also when it fails, and fails if that is NULL. */
batch_source *batches_of_records(merge *rows, const result_schema *schema, failure *why);

/* The same for `batches`. */
record_source *records_of_batches(batch_source *batches, const result_schema *schema, failure *why);

#endif
