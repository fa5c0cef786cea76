/* How each kind of file is assembled. */
#ifndef RESULT_ASSEMBLE_FORMATS_H
#define RESULT_ASSEMBLE_FORMATS_H

#include "base/shared_file.h"
#include "result/assemble/plan.h"

typedef struct piece_request {
    const assembly_plan *plan;
    const assembly_task *task;
    part_merge_request rows;
    shared_file *file;
    buffer *answer;
} piece_request;

typedef struct assembly_format {
    /* The checksums that the pieces contribute to. */
    size_t (*count_sums)(const assembly_plan *plan);
    /* On rank 0: makes the file at its full size without the rows, and sets the addresses. */
    bool (*lay_out)(assembly_plan *plan, failure *why);
    /* Every attempt at a piece writes the same bytes. */
    bool (*write_piece)(const piece_request *piece, failure *why);
    /* On rank 0, last. May be NULL. */
    bool (*describe)(const assembly_plan *plan, const provenance *origin, const uint64_t *sums,
                     failure *why);
} assembly_format;

extern const assembly_format ARRAY_ASSEMBLY;
extern const assembly_format HDF5_ASSEMBLY;
extern const assembly_format TEXT_ASSEMBLY;

static inline const assembly_format *assembly_format_of(const assembly_plan *plan)
{
    return plan->arrays.count > 0                     ? &ARRAY_ASSEMBLY
           : plan->whole.stored.format == FORMAT_HDF5 ? &HDF5_ASSEMBLY
                                                      : &TEXT_ASSEMBLY;
}

static inline const uint64_t *assembly_addresses(const assembly_plan *plan)
{
    return (const uint64_t *)(const void *)plan->addresses.data;
}

/* What a piece's writer holds for each column, besides a few MiB for all of them. */
#define PIECE_COLUMN_MEMORY (160 * KIB)

/* Writes a piece's rows as a fragment of text, and answers with its size. */
bool text_render_piece(const piece_request *piece, const char *path, failure *why);

#endif
