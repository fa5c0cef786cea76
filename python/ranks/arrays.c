#include "arrays.h"

#include "record/element.h"

static void put_elements(frame *out, mr_element element, const void *data, size_t count)
{
    frame_put_number(out, element);
    if (element != MR_STRING) {
        frame_put_bytes(out, data, count * element_size(element));
        return;
    }
    frame_put_number(out, count);
    for (size_t i = 0; i < count; i++) {
        frame_put_text(out, ((const char *const *)data)[i]);
    }
}

static void put_one_variable(frame *out, const mr_variable *variable)
{
    size_t count = 1;
    frame_put_text(out, variable->name);
    frame_put_bytes(out, variable->shape, variable->dimensions * sizeof *variable->shape);
    for (unsigned i = 0; i < variable->dimensions; i++) {
        frame_put_text(out, variable->dimension_names[i]);
        count *= variable->shape[i];
    }
    frame_put_number(out, variable->attribute_count);
    for (size_t i = 0; i < variable->attribute_count; i++) {
        const mr_attribute *attribute = &variable->attributes[i];
        frame_put_text(out, attribute->name);
        put_elements(out, attribute->element, attribute->data, attribute->count);
    }
    put_elements(out, variable->element, variable->data, variable->data != NULL ? count : 0);
    frame_put_bytes(out, variable->times, variable->times != NULL ? count * sizeof(mr_time) : 0);
}

void arrays_put_variable(frame *out, const mr_variable *variable)
{
    put_one_variable(out, variable);
    for (size_t i = 0; i < variable->coordinate_count; i++) {
        put_one_variable(out, &variable->coordinates[i]);
    }
}

void arrays_put_block(frame *out, const mr_array *block)
{
    frame_put_bytes(out, block->start, block->dimensions * sizeof *block->start);
    frame_put_bytes(out, block->shape, block->dimensions * sizeof *block->shape);
    put_elements(out, block->element, block->data, block->count);
    frame_put_bytes(out, block->missing, block->missing != NULL ? block->count : 0);
}
