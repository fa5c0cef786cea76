/* What makes two runs the same job: its name, options, code and inputs. */
#ifndef CHECKPOINT_IDENTITY_H
#define CHECKPOINT_IDENTITY_H

#include "input/input.h"

bool identity_encode(const mr_job *job, const input_list *files, buffer *out, failure *why);

/* Of the files and variables that the job depends on. */
uint64_t identity_hash_dependencies(const mr_job *job, failure *why);

/* Changes when one of those files does, and reads none. 0 if one is not a regular file. */
uint64_t identity_stamp_dependencies(const mr_job *job);

/* Refuses, naming the first difference. */
bool identity_compare(mr_bytes saved, mr_bytes current, failure *why);

#endif
