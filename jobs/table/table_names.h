/* Tells tables from plain text by options and file names, for jobs that take both. */
#ifndef JOBS_TABLE_TABLE_NAMES_H
#define JOBS_TABLE_TABLE_NAMES_H

#include <millrace/millrace.h>

/* In any letter case, and also before the suffix of a compression. */
bool name_has_suffix(const char *path, const char *suffix);

bool is_table_name(const char *path);

/* The name of an option of table input that was given, or NULL. */
const char *job_table_option(const mr_job *job);

/* Whether a file has a table's name; or, for a folder or a glob, one of its first files. */
bool path_names_table(const char *path);

#endif
