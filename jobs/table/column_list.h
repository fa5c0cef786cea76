/* Column names as options spell them. Blanks around a name are dropped. A name in double quotes may
 * hold anything, with "" for a quote, as in CSV. */
#ifndef JOBS_TABLE_COLUMN_LIST_H
#define JOBS_TABLE_COLUMN_LIST_H

#include <millrace/millrace.h>

/* Starts zeroed. It owns the names. */
typedef struct column_list {
    const char **names;
    size_t count;
} column_list;

void column_list_free(column_list *list);

/* These return false once they have refused or failed the job. */
bool column_list_add(mr_job *job, column_list *list, const char *name);

/* Adds the name at `*text`, and moves on to the end of the text or to one of the bytes `stops`.
 * `option` is for messages. */
bool column_list_read(mr_job *job, column_list *list, const char *option, const char **text,
                      const char *stops);

/* Adds the names, separated by commas, of each use of the option. */
bool column_list_parse(mr_job *job, column_list *list, const char *option);

/* The number of the column of that name, or schema->count if there is none. */
size_t column_number(const mr_schema *schema, const char *name);

#endif
