/* For a job that reads some files as tables, and others as text: see mr_job_set_table_test. */
#ifndef INPUT_TABLE_TABLE_TEST_H
#define INPUT_TABLE_TABLE_TEST_H

#include "input/byte_stream.h"

/* Changes the format of a file that is no table. `bytes` is newly opened, before and after. */
bool table_test_apply(byte_stream *bytes, input_file *file, failure *why);

#endif
