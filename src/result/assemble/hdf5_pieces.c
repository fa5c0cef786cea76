/* One HDF5 file of rows. Rank 0 has HDF5 allocate each dataset as one run of chunks, so the other
 * ranks write their cells and strings without calling HDF5 on the file. */
#include "result/assemble/formats.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/batch.h"
#include "result/write/field_writer.h"
#include "result/write/hdf5_writer.h"

/* The plan has an address for each area of each column. */
typedef struct area_sizes {
    uint64_t of[FIELD_AREAS];
} area_sizes;

static column_measure measure_pieces(const assembly_plan *plan, size_t column, size_t end)
{
    column_measure total = {0};
    for (size_t piece = 0; piece < end; piece++) {
        measure_add(&total, measure_of(&plan->measures, plan, piece, column));
    }
    return total;
}

/* Pairs of which none has a value have no datasets for them. */
static bool is_stored(const assembly_plan *plan, size_t column)
{
    if (column >= measured_columns(plan)) {
        return false;
    }
    column_measure all = measure_pieces(plan, column, plan->pieces);
    return schema_is_table(&plan->whole.schema) || all.nulls < all.rows;
}

/* Of the pieces before `end`. */
static area_sizes size_areas(const assembly_plan *plan, const field_layout *layout, size_t column,
                             size_t end)
{
    column_measure total = measure_pieces(plan, column, end);
    area_sizes sizes = {0};
    if (!field_is_variable(&layout->field)) {
        sizes.of[AREA_DATA] = total.rows * field_width(&layout->field);
    } else if (plan->whole.stored.layout == LAYOUT_PACKED) {
        sizes.of[AREA_DATA] = total.text;
        sizes.of[AREA_OFFSETS] = (total.rows + (end > 0)) * sizeof(uint64_t);
    } else {
        sizes.of[AREA_DATA] = total.rows * sizeof(string_ref);
        sizes.of[AREA_LONG_STRINGS] = total.long_heap;
        for (size_t piece = 0; piece < end; piece++) {
            sizes.of[AREA_SHORT_STRINGS] +=
                heap_room_for(measure_of(&plan->measures, plan, piece, column)->short_heap);
        }
    }
    sizes.of[AREA_MARKS] = measure_pieces(plan, column, plan->pieces).nulls > 0 ? total.rows : 0;
    return sizes;
}

static void free_fields(const assembly_plan *plan, field_writer *fields)
{
    for (size_t i = 0; fields != NULL && i < layout_field_count(&plan->whole.schema); i++) {
        field_writer_free(&fields[i]);
    }
    free(fields);
}

static field_writer *new_fields(const assembly_plan *plan, failure *why)
{
    size_t count = layout_field_count(&plan->whole.schema);
    field_writer *fields = array_new(count, sizeof *fields, why);
    for (size_t i = 0; fields != NULL && i < count; i++) {
        if (!layout_init(&fields[i].layout, &plan->whole.schema, i, why)) {
            free_fields(plan, fields);
            return NULL;
        }
    }
    return fields;
}

static bool allocate_fields(assembly_plan *plan, const field_writer *fields, h5_file *file,
                            failure *why)
{
    bool is_table = schema_is_table(&plan->whole.schema);
    bool ok = true;
    for (size_t i = 0; ok && i < measured_columns(plan); i++) {
        area_sizes sizes = size_areas(plan, &fields[i].layout, i, plan->pieces);
        uint64_t addresses[FIELD_AREAS] = {0};
        ok = !is_stored(plan, i) ||
             (field_allocate(&fields[i].layout, file, sizes.of, addresses, why) &&
              (!is_table || h5_list_last(file, fields[i].layout.name, why)));
        buffer_append(&plan->addresses, addresses, sizeof addresses);
    }
    for (size_t i = 0; ok && is_table && i < measured_columns(plan); i++) {
        ok = measure_pieces(plan, i, plan->pieces).nulls == 0 ||
             h5_list_last(file, fields[i].layout.marks, why);
    }
    return ok;
}

static bool end_file(h5_file *file, bool ok, failure *why)
{
    if (!ok) {
        h5_close(file);
    }
    return ok && h5_finish(file, &(uint64_t){0}, why);
}

static size_t count_sums(const assembly_plan *plan)
{
    return FIELD_SUMS * layout_field_count(&plan->whole.schema);
}

static bool lay_out(assembly_plan *plan, failure *why)
{
    const result_schema *schema = &plan->whole.schema;
    field_writer *fields = new_fields(plan, why);
    h5_file *file = fields == NULL            ? NULL
                    : schema_is_table(schema) ? h5_create_ordered(plan->file, NULL, why)
                                              : h5_create(plan->file, NULL, why);
    if (file != NULL) {
        h5_expect_datasets(file, layout_dataset_count(schema));
    }
    bool ok = end_file(file, file != NULL && allocate_fields(plan, fields, file, why), why);
    free_fields(plan, fields);
    return ok;
}

static bool place_field(const piece_request *piece, field_writer *field, size_t column,
                        file_extent *areas, failure *why)
{
    const assembly_plan *plan = piece->plan;
    const field_layout *layout = &field->layout;
    uint32_t number = piece->task->number;
    area_sizes start = size_areas(plan, layout, column, number);
    area_sizes end = size_areas(plan, layout, column, number + 1);
    size_t block = 256 * KIB;
    while (block * layout_dataset_count(&plan->whole.schema) > 2 * MIB && block > 4 * KIB) {
        block /= 2;
    }
    for (size_t i = 0; i < FIELD_AREAS; i++) {
        uint64_t address = assembly_addresses(plan)[column * FIELD_AREAS + i];
        extent_place(&areas[i], piece->file, address + start.of[i], end.of[i] - start.of[i], block);
    }
    column_measure before = measure_pieces(plan, column, number);
    uint64_t data = before.text + before.rows * field_width(&layout->field);
    uint64_t offsets = (before.rows + (number > 0)) * sizeof(uint64_t);
    size_t sum = column * FIELD_SUMS;
    field->total = before.text;
    return shared_file_divert(piece->file, layout->data_sum, sum, data, why) &&
           shared_file_divert(piece->file, layout->offsets_sum, sum + 1, offsets, why) &&
           shared_file_divert(piece->file, layout->marks_sum, sum + 2, before.rows, why) &&
           field_begin_piece(field, plan->whole.stored.layout, areas, number == 0, why);
}

static bool end_field(field_writer *field, file_extent *areas, failure *why)
{
    bool ok =
        field_end(field, why) && (!column_is_open(&field->marks) || column_end(&field->marks, why));
    for (size_t i = 0; ok && i < FIELD_AREAS; i++) {
        ok = extent_flush(&areas[i], why) &&
             (i == AREA_SHORT_STRINGS || areas[i].position == areas[i].end ||
              fail(why, "the parts have changed since they were measured"));
    }
    checksum_piece_end(field->layout.data_sum);
    checksum_piece_end(field->layout.offsets_sum);
    checksum_piece_end(field->layout.marks_sum);
    return ok;
}

static bool add_pairs(field_writer *fields, const part_merge_request *parts, failure *why)
{
    field_writer *values = &fields[1];
    bool has_values = values->form != FIELD_ABSENT;
    bool has_marks = column_is_open(&values->marks);
    merge *rows = part_merge(parts, why);
    record row;
    while (rows != NULL && merge_next(rows, &row, why) && field_add(fields, row.key, why) &&
           (!has_values || field_add(values, row.value, why)) &&
           (!has_marks || field_add_mark(values, row.value.data == NULL, why))) {
    }
    merge_close(rows);
    return !failure_is_set(why);
}

static bool add_batches(field_writer *fields, const part_merge_request *parts, failure *why)
{
    batch_source *rows = part_merge_batches(parts, why);
    bool ok = rows != NULL;
    for (const mr_batch *batch; ok && (batch = rows->next(rows, why)) != NULL;) {
        for (size_t i = 0; ok && i < parts->schema.table.count; i++) {
            ok = field_add_column(&fields[i], &batch->columns[i], batch->rows, 0, why);
        }
    }
    batch_source_free(rows);
    return !failure_is_set(why);
}

static bool write_piece(const piece_request *piece, failure *why)
{
    const assembly_plan *plan = piece->plan;
    size_t count = measured_columns(plan);
    field_writer *fields = new_fields(plan, why);
    file_extent *areas = array_new(count * FIELD_AREAS, sizeof *areas, why);
    bool ok = fields != NULL && areas != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = !is_stored(plan, i) || place_field(piece, &fields[i], i, areas + i * FIELD_AREAS, why);
    }
    ok = ok && (schema_is_table(&plan->whole.schema) ? add_batches : add_pairs)(fields,
                                                                                &piece->rows, why);
    for (size_t i = 0; ok && i < count; i++) {
        ok = !is_stored(plan, i) || end_field(&fields[i], areas + i * FIELD_AREAS, why);
    }
    for (size_t i = 0; areas != NULL && i < count * FIELD_AREAS; i++) {
        buffer_free(&areas[i].held);
    }
    free(areas);
    free_fields(plan, fields);
    return ok;
}

static bool describe(const assembly_plan *plan, const provenance *origin, const uint64_t *sums,
                     failure *why)
{
    const result_schema *schema = &plan->whole.schema;
    part_summary summary = {.rows = measure_pieces(plan, 0, plan->pieces).rows};
    for (size_t i = 0; !schema_is_table(schema) && i < plan->part_count; i++) {
        summary.largest_row = max_u64(summary.largest_row, plan->parts[i].summary.largest_row);
    }
    field_writer *fields = new_fields(plan, why);
    h5_file *file = fields != NULL ? h5_reopen(plan->file, why) : NULL;
    bool ok = file != NULL;
    for (size_t i = 0; ok && i < schema->table.count; i++) {
        summary.largest_row += measure_pieces(plan, i, plan->pieces).largest;
        ok = field_write_units(&fields[i].layout, file, why);
    }
    free_fields(plan, fields);
    hdf5_settings settings = {.schema = *schema, .stored = plan->whole.stored, .is_result = true};
    return end_file(file, ok && hdf5_describe(file, &settings, sums, origin, &summary, why), why);
}

const assembly_format HDF5_ASSEMBLY = {count_sums, lay_out, write_piece, describe};
