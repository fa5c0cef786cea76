/* What the tasks of an assembly's step must know. Rank 0 saves it in the staging directory.
 *
 * The result is cut into pieces. A piece is a range of rows, and so a slice of every part. */
#ifndef RESULT_ASSEMBLE_PLAN_H
#define RESULT_ASSEMBLE_PLAN_H

#include "base/string_list.h"
#include "result/assemble/assembly.h"
#include "result/commit/staging_dir.h"
#include "result/read/part_reader.h"

#define ASSEMBLY_FOLDER "result-assembly"

typedef enum step_kind {
    STEP_NONE,
    STEP_SURVEY,   /* checks some parts, finds where the pieces begin in them, and measures those */
    STEP_RENDER,   /* merges a piece into a fragment of text */
    STEP_WRITE,    /* writes a piece in its place in the file */
    STEP_COMPLETE, /* applies the logs of the writers */
    STEP_DONE
} step_kind;

/* The first row of a piece. Rows are ordered by key, part and row; by the last two if unsorted. */
typedef struct piece_start {
    mr_bytes key;
    uint64_t part;
    uint64_t row;
} piece_start;

/* Of one column of a piece. */
typedef struct column_measure {
    uint64_t rows;
    uint64_t nulls;
    uint64_t text;       /* bytes */
    uint64_t short_heap; /* see heap_short_size */
    uint64_t long_heap;
    uint64_t largest;
} column_measure;

/* Starts zeroed. */
typedef struct assembly_plan {
    step_kind kind;
    result_form whole;
    array_set arrays;
    part_file *parts; /* only those with rows */
    size_t part_count;
    uint32_t pieces;
    piece_start *starts; /* the first is not used */
    buffer measures;     /* of column_measure: for each piece, each column that is measured */
    buffer addresses;    /* of uint64_t, where the pieces go; each format has its own list */
    char *file;
    string_list surveys; /* the files that the accepted attempts wrote, by task */
    string_list logs;
    /* These two are rank 0's alone. */
    buffer kept;   /* by the format, from laying the file out */
    buffer flags;  /* the writers' answers, one after another */
    buffer loaded; /* what a loaded plan points into */
} assembly_plan;

char *assembly_path(const char *staging_path, const char *kind, uint32_t number, failure *why);

bool assembly_plan_save(const assembly_plan *plan, const char *path, failure *why);

/* Free it after a failure too. */
bool assembly_plan_load(assembly_plan *plan, const assembly_task *task, failure *why);
void assembly_plan_free(assembly_plan *plan);

static inline size_t measured_columns(const assembly_plan *plan)
{
    const result_schema *schema = &plan->whole.schema;
    if (plan->whole.stored.format != FORMAT_HDF5 || plan->arrays.count > 0) {
        return 0;
    }
    return schema_is_table(schema) ? schema->table.count : 1 + (schema->value != MR_NONE);
}

static inline column_measure *measure_of(const buffer *measures, const assembly_plan *plan,
                                         size_t piece, size_t column)
{
    return (column_measure *)(void *)measures->data + piece * measured_columns(plan) + column;
}

void measure_add(column_measure *total, const column_measure *more);

/* piece_starts.c. Chooses them by sampling the parts. `keys` holds their bytes. */
bool piece_starts_choose(assembly_plan *plan, buffer *keys, failure *why);
size_t piece_starts_samples(uint32_t pieces);
int piece_start_compare(const result_schema *schema, const piece_start *a, const piece_start *b);

/* survey.c. The answer is the measures of the task's parts. */
bool survey_run(const assembly_plan *plan, const assembly_task *task, const char *path,
                buffer *answer, failure *why);

/* Narrows the parts to their slices in a piece, and leaves out those that have none. */
bool survey_slice_parts(assembly_plan *plan, uint32_t piece, failure *why);

#endif
