/* Reading records as batches, by record/row_codec.h. */
#ifndef RESULT_READ_CONVERT_H
#define RESULT_READ_CONVERT_H

#include "record/batch_source.h"
#include "record/schema.h"
#include "sort/merge.h"

/* Takes over `rows`, also when it fails, and fails if that is NULL. */
batch_source *batches_of_records(merge *rows, const result_schema *schema, failure *why);

#endif
