#include "input/array/alignment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"

static bool match_names(const array_source *first, const array_source *other, unsigned dimensions,
                        int *axes)
{
    uint64_t taken = 0;
    for (unsigned i = 0; i < dimensions; i++) {
        const char *name = other->dimensions[i].name;
        axes[i] = OWN_AXIS;
        for (unsigned j = 0; name != NULL && axes[i] < 0 && j < first->layout.dimensions; j++) {
            const char *known = first->dimensions[j].name;
            if (known != NULL && (taken >> j & 1) == 0 && strcmp(name, known) == 0) {
                axes[i] = (int)j;
                taken |= UINT64_C(1) << j;
            }
        }
    }
    return taken != 0;
}

static bool have_equal_lengths(const array_source *first, const array_source *other,
                               unsigned dimensions, const int *axes)
{
    bool are_equal = true;
    for (unsigned i = 0; i < dimensions; i++) {
        are_equal &= axes[i] == OWN_AXIS || other->layout.shape[i] == first->layout.shape[axes[i]];
    }
    return are_equal;
}

/* Matches the first `count` axes of `other` with those of `first` from `start` on. */
static bool match_places(const array_source *first, const array_source *other, unsigned dimensions,
                         unsigned start, unsigned count, int *axes)
{
    bool names_agree = true;
    for (unsigned i = 0; i < dimensions; i++) {
        axes[i] = i < count ? (int)(start + i) : OWN_AXIS;
        const char *name = other->dimensions[i].name;
        const char *known = i < count ? first->dimensions[start + i].name : NULL;
        names_agree &= name == NULL || known == NULL || strcmp(name, known) == 0;
    }
    return names_agree && have_equal_lengths(first, other, dimensions, axes);
}

bool match_axes(const array_source *first, const array_source *other, unsigned dimensions,
                int *axes)
{
    unsigned count = first->layout.dimensions;
    unsigned shared = (unsigned)min_u64(count, dimensions);
    bool is_named = true;
    for (unsigned i = 0; i < dimensions; i++) {
        is_named &= other->dimensions[i].name != NULL;
    }
    if (is_named && match_names(first, other, dimensions, axes)) {
        return have_equal_lengths(first, other, dimensions, axes);
    }
    unsigned places = 0;
    unsigned start = 0;
    for (unsigned i = count - shared + 1; i-- > 0;) {
        if (match_places(first, other, dimensions, i, shared, axes)) {
            places++;
            start = i;
        }
    }
    /* A guess would weigh along the wrong axis. But N x 3 positions go with N masses if N is 3. */
    if (places > 1 && shared > 0 && count > 2) {
        return false;
    }
    return (places > 0 && match_places(first, other, dimensions, start, shared, axes)) ||
           match_places(first, other, dimensions, 0, 1, axes) ||
           (match_names(first, other, dimensions, axes) &&
            have_equal_lengths(first, other, dimensions, axes));
}

void shape_describe(unsigned dimensions, const char *const *names, const uint64_t *shape,
                    buffer *out)
{
    buffer_printf(out, "(");
    for (unsigned i = 0; i < dimensions; i++) {
        buffer_printf(out, "%s%s%s%" PRIu64, i > 0 ? ", " : "", names[i] != NULL ? names[i] : "",
                      names[i] != NULL ? ": " : "", shape[i]);
    }
    buffer_printf(out, ")");
}

static void describe_source(const array_source *source, buffer *out)
{
    const char *names[MOST_DIMENSIONS] = {0};
    for (unsigned i = 0; i < source->layout.dimensions; i++) {
        names[i] = source->dimensions[i].name;
    }
    buffer_printf(out, "%s ", source->name);
    shape_describe(source->layout.dimensions, names, source->layout.shape, out);
}

static bool refuse_mismatch(const array_source *first, const array_source *other, failure *why)
{
    buffer text = {0};
    describe_source(first, &text);
    buffer_printf(&text, " and ");
    describe_source(other, &text);
    if (buffer_check(&text, why)) {
        refuse(why,
               "%s: the dimensions of the datasets %s do not match, or need names to match in one "
               "way only",
               first->path, text.data);
    }
    buffer_free(&text);
    return false;
}

static bool check_numbers(const array_source *source, failure *why)
{
    const char *field = source->layout.fields->name;
    if (field != NULL) {
        return refuse(why, "%s: the dataset %s is compound: name one of its fields, such as %s/%s",
                      source->path, source->name, source->name, field);
    }
    return element_is_number(source_element(source)) ||
           refuse(why, "%s: the dataset %s holds neither integers nor floats of up to 64 bits",
                  source->path, source->name);
}

bool datasets_open(aligned_datasets *all, const input_format *format, const char *path,
                   failure *why)
{
    const string_list *names = format->datasets;
    *all = (aligned_datasets){.items = array_new(names->count, sizeof *all->items, why)};
    bool needs_names = names->count > 1 || format->joins_datasets;
    bool ok = all->items != NULL;
    while (ok && all->count < names->count) {
        size_t number = all->count++;
        const array_source *first = &all->items->source;
        array_source *source = &all->items[number].source;
        int *axes = all->items[number].axes;
        ok = source_open(source, path, number > 0 ? first : NULL, names->items[number],
                         format->raw_values, why) &&
             check_numbers(source, why) && (!needs_names || source_name_dimensions(source, why)) &&
             ((match_axes(first, source, source->layout.dimensions, axes) &&
               (source->layout.count > 0 || first->layout.count == 0)) ||
              refuse_mismatch(first, source, why));
    }
    return ok;
}

void datasets_close(aligned_datasets *all)
{
    while (all->count > 0) {
        source_close(&all->items[--all->count].source);
    }
    free(all->items);
    all->items = NULL;
}
