#include "table/table_names.h"

#include <fts.h>
#include <glob.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_FILES_SEEN = 1000
};

static bool strip_suffix(const char *path, size_t *size, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has = *size >= length && strncasecmp(path + *size - length, suffix, length) == 0;
    *size -= has ? length : 0;
    return has;
}

bool name_has_suffix(const char *path, const char *suffix)
{
    static const char *const COMPRESSED[] = {".gz", ".bgz", ".zst", ".bz2", ".xz", ".lz4", ".zip"};
    size_t size = strlen(path);
    for (size_t i = 0; i < sizeof COMPRESSED / sizeof *COMPRESSED; i++) {
        strip_suffix(path, &size, COMPRESSED[i]);
    }
    return strip_suffix(path, &size, suffix);
}

bool is_table_name(const char *path)
{
    static const char *const TABLES[] = {".csv",     ".tsv", ".jsonl", ".ndjson",
                                         ".parquet", ".h5",  ".hdf5"};
    bool is_table = false;
    for (size_t i = 0; i < sizeof TABLES / sizeof *TABLES; i++) {
        is_table |= name_has_suffix(path, TABLES[i]);
    }
    return is_table;
}

const char *job_table_option(const mr_job *job)
{
    static const char *const NAMES[] = {"where",     "sep",       "decimal",         "types",
                                        "no-header", "no-quotes", "keep-empty-rows", "dataset"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++) {
        if (mr_job_option(job, NAMES[i]) != NULL) {
            return NAMES[i];
        }
    }
    return NULL;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* What cannot be read is reported when the inputs are listed. */
bool path_names_table(const char *path)
{
    glob_t matches;
    if (is_table_name(path)) {
        return true;
    }
    if (glob(path, GLOB_NOCHECK, NULL, &matches) != 0) {
        return false;
    }
    FTS *walk = fts_open(matches.gl_pathv, FTS_LOGICAL | FTS_NOSTAT, compare_names);
    bool found = false;
    for (int seen = 0; walk != NULL && !found && seen < MOST_FILES_SEEN; seen++) {
        FTSENT *entry = fts_read(walk);
        if (entry == NULL) {
            break;
        }
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else {
            found = is_table_name(entry->fts_name);
        }
    }
    if (walk != NULL) {
        fts_close(walk);
    }
    globfree(&matches);
    return found;
}
