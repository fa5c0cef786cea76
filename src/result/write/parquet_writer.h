/* Results as Parquet. */
#ifndef RESULT_WRITE_PARQUET_WRITER_H
#define RESULT_WRITE_PARQUET_WRITER_H

#include "result/write/format_writer.h"

format_writer *parquet_format_writer_new(const writer_settings *settings, failure *why);

#endif
