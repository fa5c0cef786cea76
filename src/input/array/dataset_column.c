#include "input/array/dataset_column.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "base/utf8.h"
#include "record/batch.h"

typedef struct appending {
    const dataset_column *column;
    const array_box *box;
    column_memory *memory;
    mr_builder *builder;
    size_t number;
    size_t rows;
    size_t count; /* of values */
} appending;

static const char *text_attribute(const array_source *source, const char *name)
{
    const dataset_layout *layout = &source->layout;
    return attribute_text(attribute_named(layout->attributes, layout->attribute_count, name));
}

static mr_type type_of_numbers(const dataset_column *column, bool is_vector)
{
    const array_source *source = column->source;
    cf_calendar calendar = column->time.calendar;
    if (!is_vector && column->time.is_time &&
        (calendar == CALENDAR_STANDARD || calendar == CALENDAR_PROLEPTIC_GREGORIAN)) {
        return MR_TIMESTAMP;
    }
    if (!is_vector && column->stored->is_bool && !source->decoder.is_needed) {
        return MR_BOOL;
    }
    /* One element of a vector cannot be null, so it must be able to be NaN. */
    bool needs_nan =
        is_vector && (source->decoder.declares_missing || source->decoder.has_valid_range);
    return element_is_integer(column->stored->element) && !source->decoder.is_packed && !needs_nan
               ? MR_INT64
               : MR_DOUBLE;
}

dataset_column column_of(const array_source *source, const dataset_field *stored,
                         const table_options *options)
{
    const dataset_layout *layout = &source->layout;
    dataset_column column = {.source = source, .stored = stored, .elements = 1};
    mr_field *field = &column.field;
    field->name = stored->name != NULL ? stored->name : last_path_part(source->name);
    field->nullable = true;
    if (layout->dimensions > 1) {
        column.elements = shape_volume(layout->dimensions - 1, layout->shape + 1);
    }
    if (stored->name == NULL) {
        column.units = text_attribute(source, "units");
    }
    if (!options->raw_values) {
        cf_units_parse(column.units, text_attribute(source, "calendar"), &column.time,
                       &(failure){0});
    }
    const mr_field *declared = table_declared_field(options, field->name);
    mr_type wanted = declared != NULL ? declared->type : MR_NONE;
    uint64_t length = column.elements * max_u64(stored->length, 1);
    if (stored->element == MR_STRING && length > 0 &&
        layout->dimensions <= 1U + source_has_characters(source)) {
        field->type = wanted == MR_BYTES ? MR_BYTES : MR_TEXT;
    } else if (element_is_number(stored->element) && length > 0 && length <= TABLE_LONGEST_VECTOR) {
        bool is_vector = layout->dimensions > 1 || stored->length > 0;
        field->type = wanted == MR_DOUBLE ? MR_DOUBLE : type_of_numbers(&column, is_vector);
        field->length = is_vector ? (uint32_t)length : 0;
    } else {
        field->type = MR_NONE;
    }
    return column;
}

static bool refuse_value(const appending *self, size_t value, const char *problem,
                         const char *remedy, failure *why)
{
    const mr_field *field = &self->column->field;
    return refuse(why, "%s: row %" PRIu64 " of the column %s %s; --types '%s=%s' reads it",
                  self->column->source->path,
                  self->box->start[0] + value / max_u64(field->length, 1), field->name, problem,
                  field->name, remedy);
}

static bool append_text(const appending *self, const char *elements, failure *why)
{
    const dataset_column *column = self->column;
    dataset_field stored = *column->stored;
    stored.size *= column->elements;
    size_t stride = column->elements * column->source->layout.element_size;
    for (size_t row = 0; row < self->rows; row++) {
        mr_bytes text = field_text(&stored, elements + row * stride);
        if (column->field.type == MR_TEXT && utf8_valid_prefix(text) < text.size) {
            return refuse_value(self, row, "is not UTF-8", "bytes", why);
        }
        mr_builder_add(self->builder, self->number, text);
    }
    return true;
}

static char *reserve(buffer *room, size_t size)
{
    buffer_clear(room);
    return buffer_reserve(room, size);
}

static const char *gather(const appending *self, const char *elements)
{
    const dataset_field *stored = self->column->stored;
    if (stored->name == NULL) {
        return elements;
    }
    size_t size = stored->size * max_u64(stored->length, 1);
    size_t count = self->rows * self->column->elements;
    size_t stride = self->column->source->layout.element_size;
    char *out = reserve(&self->memory->gathered, count * size);
    for (size_t i = 0; out != NULL && i < count; i++) {
        memcpy(out + i * size, elements + i * stride + stored->offset, size);
    }
    return out;
}

#define WIDEN(element, type)                                                                       \
    case element:                                                                                  \
        for (size_t i = 0; i < count; i++) {                                                       \
            out[i] = (int64_t)((const type *)values)[i];                                           \
        }                                                                                          \
        break

static void widen(mr_element element, const void *values, size_t count, int64_t *out)
{
    switch (element) {
        WIDEN(MR_I8, int8_t); /* NOLINT(bugprone-signed-char-misuse): these are numbers */
        WIDEN(MR_I16, int16_t);
        WIDEN(MR_I32, int32_t);
        WIDEN(MR_U8, uint8_t);
        WIDEN(MR_U16, uint16_t);
        WIDEN(MR_U32, uint32_t);
    default:
        memcpy(out, values, count * sizeof *out);
    }
}

static bool convert_integers(const appending *self, const mr_array *values, int64_t *out,
                             failure *why)
{
    widen(values->element, values->data, self->count, out);
    for (size_t i = 0; values->element == MR_U64 && i < self->count; i++) {
        if (out[i] < 0 && (values->missing == NULL || !values->missing[i])) {
            char type[32] = "double";
            if (self->column->field.length > 0) {
                snprintf(type, sizeof type, "double[%" PRIu32 "]", self->column->field.length);
            }
            return refuse_value(self, i, "is too large for int64", type, why);
        }
    }
    return true;
}

static bool convert_times(const appending *self, const mr_array *values, uint8_t *missing,
                          int64_t *out, failure *why)
{
    for (size_t i = 0; i < self->count; i++) {
        long double value = element_at(values->element, values->data, i);
        /* xarray stores "not a time" as the least integer. */
        missing[i] |= isnan(value) || value == (long double)INT64_MIN;
        if (!missing[i] && !cf_units_instant(&self->column->time, value, &out[i])) {
            return refuse_value(self, i, "is no date", "double", why);
        }
    }
    return true;
}

/* A vector of doubles is null only if all of it is missing. */
static void set_nulls(const appending *self, const uint8_t *missing, size_t first_row)
{
    const mr_field *field = &self->column->field;
    size_t length = max_u64(field->length, 1);
    for (size_t row = 0; row < self->rows; row++, missing += length) {
        if (field->type == MR_DOUBLE ? memchr(missing, 0, length) == NULL
                                     : memchr(missing, 1, length) != NULL) {
            builder_set_null(self->builder, self->number, first_row + row);
        }
    }
}

static bool append_numbers(const appending *self, const char *stored, failure *why)
{
    const array_source *source = self->column->source;
    const cf_decoder *decoder = &source->decoder;
    mr_type type = self->column->field.type;
    size_t first_row = self->builder->columns[self->number].rows;
    void *out = builder_extend(self->builder, self->number, self->rows);
    uint8_t *missing = (uint8_t *)reserve(&self->memory->missing, self->count);
    if (stored == NULL || out == NULL || missing == NULL) {
        return fail_memory(why);
    }
    mr_array values = {.element = self->column->stored->element, .data = stored};
    memset(missing, 0, self->count);
    if (decoder->is_needed) {
        source_mark_missing(source, self->box, stored, missing);
        values = (mr_array){.element = decoder->stored, .data = stored, .missing = missing};
    }
    if (decoder->is_packed &&
        !source_decode(source, self->box, stored, &self->memory->decoded, &values, why)) {
        return false;
    }
    bool ok = true;
    if (type == MR_DOUBLE) {
        double *doubles = out;
        elements_to_doubles(values.element, values.data, 1, self->count, doubles);
        for (size_t i = 0; (decoder->is_needed || decoder->masks_nan) && i < self->count; i++) {
            missing[i] |= decoder->masks_nan && isnan(doubles[i]);
            doubles[i] = missing[i] ? NAN : doubles[i];
        }
    } else if (type == MR_BOOL) {
        for (size_t i = 0; i < self->count; i++) {
            ((uint8_t *)out)[i] = stored[i] != 0;
        }
    } else {
        ok = type == MR_INT64 ? convert_integers(self, &values, out, why)
                              : convert_times(self, &values, missing, out, why);
    }
    if (ok && memchr(missing, 1, self->count) != NULL) {
        set_nulls(self, missing, first_row);
    }
    return ok;
}

bool column_append(const dataset_column *column, const array_box *box, const char *elements,
                   column_memory *memory, mr_builder *builder, size_t number, failure *why)
{
    size_t rows = column->source->layout.dimensions > 0 ? box->shape[0] : 1;
    appending self = {
        column, box, memory, builder, number, rows, rows * max_u64(column->field.length, 1)};
    return column->stored->element == MR_STRING
               ? append_text(&self, elements, why)
               : append_numbers(&self, gather(&self, elements), why);
}
