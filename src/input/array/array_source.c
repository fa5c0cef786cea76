#include "input/array/array_source.h"

#include "base/file.h"
#include "base/file_alias.h"
#include "base/module.h"
#include "base/quantity.h"
#include "input/array/box.h"

static module_handle netcdf_module = {.name = "netcdf"};

static bool is_classic(const char *path)
{
    char head[4];
    return classic_has_signature(file_peek(path, head, sizeof head, &(failure){0}));
}

static bool take_field(array_source *source, const char *name, failure *why)
{
    buffer names = {0};
    for (size_t i = 0; i < source->stored.field_count; i++) {
        const dataset_field *field = &source->stored.fields[i];
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", field->name);
        source->taken = strcmp(field->name, name) == 0 ? field : source->taken;
    }
    if (source->taken == NULL && buffer_check(&names, why)) {
        refuse(why, "%s has no dataset %s; the fields there are %s", source->path, source->name,
               names.data);
        why->error_number = DATASET_ABSENT;
    }
    buffer_free(&names);
    return source->taken != NULL;
}

static bool open_hdf5(array_source *source, const dataset *beside, bool raw, failure *why)
{
    failure whole = {0};
    source->hdf5 = dataset_open(source->path, beside, source->name, raw, &source->stored, &whole);
    if (source->hdf5 != NULL) {
        return true;
    }
    const char *field = last_path_part(source->name);
    if (whole.error_number == DATASET_ABSENT && field > source->name + 1) {
        const char *parent = arena_copy(
            &source->memory, mr_bytes_of(source->name, (size_t)(field - source->name) - 1));
        if (parent == NULL) {
            return fail_memory(why);
        }
        source->hdf5 =
            dataset_open(source->path, beside, parent, raw, &source->stored, &(failure){0});
    }
    return source->hdf5 != NULL && source->stored.fields->name != NULL
               ? take_field(source, field, why)
               : fail_as(why, &whole);
}

static void show_field(array_source *source, const dataset_field *taken, mr_element element)
{
    dataset_layout *layout = &source->layout;
    *layout = source->stored;
    source->taken = taken;
    source->field = *taken;
    source->field.name = NULL;
    source->field.offset = source->field.length = 0;
    source->field.element = element;
    source->field.size = element != taken->element ? element_size(element) : taken->size;
    layout->fields = &source->field;
    layout->field_count = 1;
    layout->element_size = source->field.size;
    if (taken->length > 0 && layout->dimensions == MOST_DIMENSIONS) {
        source->field.element = 0;
    } else if (taken->length > 0) {
        unsigned axis = layout->dimensions++;
        layout->shape[axis] = layout->stored_shape[axis] = layout->chunk[axis] = taken->length;
        layout->count *= taken->length;
    }
}

bool source_open(array_source *source, const char *path, const array_source *beside,
                 const char *name, bool raw, failure *why)
{
    *source = (array_source){.path = path, .name = name};
    if (beside != NULL ? beside->classic != NULL : is_classic(path)) {
        source->netcdf = module_load(&netcdf_module, why);
        source->classic =
            source->netcdf == NULL
                ? NULL
                : source->netcdf->open(file_location(path), beside != NULL ? beside->classic : NULL,
                                       name, &source->stored, why);
        if (source->classic == NULL) {
            return false;
        }
    } else if (!open_hdf5(source, beside != NULL ? beside->hdf5 : NULL, raw, why)) {
        return false;
    }
    source->layout = source->stored;
    const dataset_field *field = source->taken != NULL ? source->taken : source->stored.fields;
    if (source->taken != NULL || (field->name == NULL && field->length > 0)) {
        show_field(source, field, field->element);
    }
    if (raw || field->name != NULL || !element_is_number(field->element)) {
        return true;
    }
    if (!cf_decoder_init(&source->decoder, &source->layout, why)) {
        return fail_within(why, "%s: cannot decode the dataset %s (--raw reads the stored values)",
                           path, name);
    }
    if (field->element == MR_F16 && source->decoder.is_needed) {
        show_field(source, field, MR_F32);
    }
    return true;
}

void source_close(array_source *source)
{
    dataset_close(source->hdf5);
    if (source->classic != NULL) {
        source->netcdf->close(source->classic);
    }
    source->hdf5 = NULL;
    source->classic = NULL;
    buffer_free(&source->records);
    arena_free(&source->memory);
}

bool source_exists(const array_source *beside, const char *name)
{
    return beside->classic != NULL ? beside->netcdf->exists(beside->classic, name)
                                   : dataset_exists(beside->hdf5, name);
}

bool source_name_dimensions(array_source *source, failure *why)
{
    if (source->classic == NULL) {
        return dataset_get_dimensions(source->hdf5, source->dimensions, why);
    }
    memcpy(source->dimensions, source->netcdf->dimensions(source->classic),
           sizeof source->dimensions);
    return true;
}

bool source_check(const array_source *source, uint64_t first, uint64_t last, size_t size_limit,
                  uint64_t *newest, failure *why)
{
    return source->classic != NULL ||
           dataset_check(source->hdf5, first, last, size_limit, newest, why);
}

static bool read_stored(array_source *source, const array_box *box, void *data, size_t string_limit,
                        failure *why)
{
    return source->classic != NULL ? source->netcdf->read(source->classic, box, data, why)
                                   : dataset_read(source->hdf5, box, data, string_limit, why);
}

/* Copies the field of `count` stored elements, as far as it is in the box. Returns the end. */
static char *gather(const array_source *source, const array_box *box, const char *elements,
                    size_t count, char *out)
{
    const dataset_field *taken = source->taken;
    unsigned axis = source->stored.dimensions;
    size_t values = taken->length > 0 ? box->shape[axis] : 1;
    size_t size = values * source->field.size;
    elements += taken->offset + (taken->length > 0 ? box->start[axis] * taken->size : 0);
    for (size_t i = 0; i < count; i++, elements += source->stored.element_size, out += size) {
        if (source->field.element == taken->element) {
            memcpy(out, elements, size);
            continue;
        }
        for (size_t j = 0; j < values; j++) {
            ((float *)out)[j] = (float)element_at(taken->element, elements, j);
        }
    }
    return out;
}

static char *refill(buffer *room, size_t size, failure *why)
{
    buffer_clear(room);
    char *data = buffer_reserve(room, max_u64(size, 1));
    room->size = data != NULL ? size : 0;
    return buffer_check(room, why) ? data : NULL;
}

bool source_read(array_source *source, const array_box *box, void *data, size_t string_limit,
                 failure *why)
{
    if (source->taken == NULL) {
        return read_stored(source, box, data, string_limit, why);
    }
    unsigned dimensions = source->stored.dimensions;
    size_t size = source->stored.element_size;
    uint64_t total = shape_volume(dimensions, box->shape);
    /* Another reading would free the strings of this one. */
    uint64_t most = source->field.is_pointer ? total : divide_up(MIB, size);
    for (uint64_t done = 0, count = 0; done < total; done += count) {
        array_box part = box_part(dimensions, box, done, most);
        count = shape_volume(dimensions, part.shape);
        char *elements = refill(&source->records, count * size, why);
        if (elements == NULL || !read_stored(source, &part, elements, string_limit, why)) {
            return false;
        }
        data = gather(source, box, elements, count, data);
    }
    return true;
}

bool source_read_chunk(array_source *source, const uint64_t *start, chunk_filters *filters,
                       failure *why)
{
    const dataset_layout *layout = &source->layout;
    array_box box = box_of_shape(layout->chunk);
    memcpy(box.start, start, layout->dimensions * sizeof *start);
    size_t size = shape_volume(layout->dimensions, box.shape) * layout->element_size;
    size_t count = shape_volume(source->stored.dimensions, box.shape);
    uint32_t skipped = 0;
    if (!dataset_read_chunk(source->hdf5, start, &filters->stored, &skipped, why)) {
        return false;
    }
    if (filters->stored.size == 0) {
        char *elements = refill(&filters->stored, count * source->stored.element_size, why);
        if (elements == NULL || !read_stored(source, &box, elements, 0, why)) {
            return false;
        }
    } else if (!chunk_filters_undo(filters, &source->stored, skipped, why)) {
        return fail_within(why, "%s: cannot read the dataset %s", source->path, source->name);
    }
    if (source->taken == NULL) {
        return true;
    }
    buffer elements = filters->stored;
    filters->stored = filters->spare;
    filters->spare = elements;
    char *out = refill(&filters->stored, size, why);
    return out != NULL && gather(source, &box, elements.data, count, out) != NULL;
}

static bool is_all_written(const dataset_layout *layout, const array_box *box)
{
    bool is_so = true;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        is_so &= box->start[i] + box->shape[i] <= layout->stored_shape[i];
    }
    return is_so;
}

void source_mark_missing(const array_source *source, const array_box *box, const void *stored,
                         uint8_t *missing)
{
    const dataset_layout *layout = &source->layout;
    size_t count = shape_volume(layout->dimensions, box->shape);
    memset(missing, 0, count);
    size_t inner = 1; /* the elements of one step along the axis */
    for (unsigned i = layout->dimensions; i-- > 0; inner *= box->shape[i]) {
        uint64_t written = max_u64(layout->stored_shape[i], box->start[i]) - box->start[i];
        for (size_t at = 0; written < box->shape[i] && at < count; at += inner * box->shape[i]) {
            memset(missing + at + inner * written, 1, inner * (box->shape[i] - written));
        }
    }
    if (source->decoder.stored != 0) {
        cf_mark_missing(&source->decoder, stored, count, missing);
    }
}

bool source_decode(const array_source *source, const array_box *box, const void *stored,
                   buffer *room, mr_array *block, failure *why)
{
    const cf_decoder *decoder = &source->decoder;
    size_t count =
        source->layout.count > 0 ? shape_volume(source->layout.dimensions, box->shape) : 0;
    block->element = source_element(source);
    block->data = stored;
    block->count = count;
    block->missing = NULL;
    if (!decoder->is_needed || count == 0) {
        return true;
    }
    size_t size = count * element_size(block->element);
    char *decoded = refill(room, size + count, why);
    if (decoded == NULL) {
        return false;
    }
    uint8_t *missing = (uint8_t *)decoded + size;
    if (element_is_integer(block->element)) {
        source_mark_missing(source, box, stored, missing);
        block->missing = memchr(missing, 1, count) != NULL ? missing : NULL;
        return true;
    }
    bool needs_marks = decoder->missing_count > 2 || !is_all_written(&source->layout, box);
    if (needs_marks) {
        source_mark_missing(source, box, stored, missing);
    }
    block->data = cf_unpack(decoder, stored, needs_marks ? missing : NULL, count, decoded);
    return true;
}

mr_bytes field_text(const dataset_field *field, const char *element)
{
    const char *text = element + field->offset;
    if (field->is_pointer) {
        memcpy((void *)&text, element + field->offset, sizeof(const char *));
        return mr_string(text != NULL ? text : "");
    }
    size_t size = strnlen(text, field->size);
    while (size > 0 && text[size - 1] == field->padding) {
        size--;
    }
    return mr_bytes_of(text, size);
}
