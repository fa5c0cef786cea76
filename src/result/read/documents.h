/* Results whose rows are documents: the key is a name, and the value a JSON object. */
#ifndef RESULT_READ_DOCUMENTS_H
#define RESULT_READ_DOCUMENTS_H

#include "result/read/reader.h"

/* The member that holds a document's text, or NULL for any other result. The stored format marks
 * such a result only by the job that wrote it. */
static inline const char *result_document_field(const result *opened)
{
    const char *job = result_get_provenance(opened)->job;
    return job != NULL && strcmp(job, "crawl") == 0 ? "text" : NULL;
}

#endif
