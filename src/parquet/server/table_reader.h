/* Reading row groups as batches. It holds one page of each column at a time. */
#ifndef PARQUET_SERVER_TABLE_READER_H
#define PARQUET_SERVER_TABLE_READER_H

#include "parquet/parquet.h"

typedef struct table_reader table_reader;

/* Takes over the descriptor, and borrows the schema. */
table_reader *table_reader_open(int fd, const parquet_request *request, failure *why);
void table_reader_close(table_reader *reader);

/* Gives no rows at the end. */
bool table_reader_next(table_reader *reader, mr_batch *batch, uint64_t *first_row, failure *why);

#endif
