/* Hadoop Streaming's own arguments. */
#ifndef JOBS_STREAM_HADOOP_H
#define JOBS_STREAM_HADOOP_H

#include "stream/properties.h"

void hadoop_declare_options(mr_job *job);
void hadoop_read_paths(mr_job *job, const mr_command_line *typed);

/* The first of them that was given, as it is typed; or NULL. */
const char *hadoop_option_given(const mr_job *job);

/* Fills in the plan, and sets the common options that they stand for. */
void hadoop_read_options(mr_job *job, stream_plan *plan);

/* KeyFieldBasedPartitioner and KeyFieldBasedComparator. */
void hadoop_read_key_fields(const hadoop_properties *properties);

/* Whether `given` is one of Hadoop's classes with this name. */
bool hadoop_is_class(const char *given, const char *name);

/* The path that a path or file: URI names. Any other URI refuses the job. */
const char *hadoop_local_path(mr_job *job, const char *uri);

#endif
