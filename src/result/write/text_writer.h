/* The writers of the text formats. */
#ifndef RESULT_WRITE_TEXT_WRITER_H
#define RESULT_WRITE_TEXT_WRITER_H

#include "result/write/format_writer.h"

/* Rows with columns, or else a pair_writer: see result/text_dialect.h. */
format_writer *text_writer_new(const writer_settings *settings, failure *why);

/* Pairs as KEY<tab>VALUE, or as {"key":...}. */
format_writer *pair_writer_new(const writer_settings *settings, failure *why);

#endif
