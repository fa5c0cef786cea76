/* Works out from a dataset's attributes how its values are to be decoded. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/array.h"
#include "input/array/cf_decode.h"

typedef struct cf_attribute {
    const char *name;
    bool exists;
    mr_element element;
    size_t count; /* 0 unless it holds numbers, and few enough */
    long double numbers[MOST_ATTRIBUTE_NUMBERS];
    const char *text;
} cf_attribute;

typedef struct cf_attributes {
    cf_attribute fill_value;
    cf_attribute missing_value;
    cf_attribute valid_range;
    cf_attribute valid_min;
    cf_attribute valid_max;
    cf_attribute scale_factor;
    cf_attribute add_offset;
    cf_attribute is_unsigned;
} cf_attributes;

static bool is_float(mr_element element)
{
    return element >= MR_F16;
}

static bool is_signed(mr_element element)
{
    return element >= MR_I8 && element <= MR_I64;
}

/* How many values an integer type has. */
static long double span_of(mr_element element)
{
    return ldexpl(1, 8 * (int)element_size(element));
}

static long double least_of(mr_element element)
{
    if (is_float(element)) {
        return -INFINITY;
    }
    return is_signed(element) ? -span_of(element) / 2 : 0;
}

static long double greatest_of(mr_element element)
{
    return is_float(element) ? INFINITY : least_of(element) + (span_of(element) - 1);
}

/* Some writers store a number as text. */
static void parse_text(cf_attribute *found)
{
    char *end = NULL;
    found->numbers[0] = strtold(found->text, &end);
    found->count = end != found->text && end[strspn(end, " ")] == '\0';
    found->element = strpbrk(found->text, ".eEnN") != NULL ? MR_F64 : MR_I64;
}

static void get_attribute(const dataset_layout *layout, const char *name, cf_attribute *found)
{
    const mr_attribute *given = attribute_named(layout->attributes, layout->attribute_count, name);
    const char *text = attribute_text(given);
    *found =
        (cf_attribute){.name = name, .exists = given != NULL, .text = text != NULL ? text : ""};
    if (given != NULL && given->element != MR_STRING && given->count <= MOST_ATTRIBUTE_NUMBERS) {
        found->element = given->element;
        found->count = given->count;
        for (size_t i = 0; i < given->count; i++) {
            found->numbers[i] = element_at(given->element, given->data, i);
        }
    }
}

/* A `count` of 0 allows any. */
static bool get_numbers(const dataset_layout *layout, const char *name, size_t count,
                        cf_attribute *found, failure *why)
{
    get_attribute(layout, name, found);
    if (found->text[0] != '\0') {
        parse_text(found);
    }
    static const char *const EXPECTED[] = {"a list of up to 64 numbers", "a number", "two numbers"};
    return !found->exists || (count > 0 ? found->count == count : found->count > 0) ||
           refuse(why, "its %s is not %s", name, EXPECTED[count]);
}

static bool get_attributes(const dataset_layout *layout, cf_attributes *all, failure *why)
{
    bool ok = get_numbers(layout, "_FillValue", 1, &all->fill_value, why) &&
              get_numbers(layout, "missing_value", 0, &all->missing_value, why) &&
              get_numbers(layout, "valid_range", 2, &all->valid_range, why) &&
              get_numbers(layout, "valid_min", 1, &all->valid_min, why) &&
              get_numbers(layout, "valid_max", 1, &all->valid_max, why) &&
              get_numbers(layout, "scale_factor", 1, &all->scale_factor, why) &&
              get_numbers(layout, "add_offset", 1, &all->add_offset, why);
    get_attribute(layout, "_Unsigned", &all->is_unsigned);
    if (ok && all->valid_range.exists) {
        all->valid_min = all->valid_max = all->valid_range;
        all->valid_max.numbers[0] = all->valid_range.numbers[1];
    }
    return ok;
}

/* The classic data model has no unsigned types, and OPeNDAP no signed bytes. */
static mr_element apply_signedness(mr_element element, const cf_attributes *all)
{
    const char *is_unsigned = all->is_unsigned.text;
    if (strcasecmp(is_unsigned, "false") == 0) {
        return is_signed(element) || is_float(element) ? element : element - MR_U8 + MR_I8;
    }
    bool has_unsigned_range = element == MR_I8 && all->valid_min.exists &&
                              all->valid_min.numbers[0] >= 0 && !is_float(all->valid_max.element) &&
                              all->valid_max.numbers[0] > INT8_MAX;
    return is_signed(element) && (strcasecmp(is_unsigned, "true") == 0 || has_unsigned_range)
               ? element - MR_I8 + MR_U8
               : element;
}

/* An attribute's number as the stored type has it. An integer of that type's size keeps its bits,
 * whichever of the two is signed. */
static long double as_stored(mr_element stored, const cf_attribute *attribute, size_t index)
{
    long double number = attribute->numbers[index];
    if (is_float(stored)) {
        return stored == MR_F32 ? (float)number : (double)number;
    }
    if (is_float(attribute->element) || element_size(attribute->element) != element_size(stored)) {
        return number;
    }
    if (number < least_of(stored)) {
        return number + span_of(stored);
    }
    return number > greatest_of(stored) ? number - span_of(stored) : number;
}

/* Leaves out what no stored value can equal. */
static void add_missing(cf_decoder *decoder, long double number)
{
    mr_element stored = decoder->stored;
    bool is_new = number >= least_of(stored) && number <= greatest_of(stored) &&
                  (is_float(stored) || number == floorl(number));
    for (size_t i = 0; i < decoder->missing_count; i++) {
        is_new &= decoder->missing[i] != number;
    }
    if (is_new) {
        decoder->missing[decoder->missing_count++] = number;
    }
}

static void add_missing_values(cf_decoder *decoder, const cf_attribute *attribute)
{
    for (size_t i = 0; i < attribute->count; i++) {
        add_missing(decoder, as_stored(decoder->stored, attribute, i));
        if (decoder->stored == MR_F64 && attribute->element == MR_F32) {
            /* The float 1e20 also stands for the double 1e20, which is another number. */
            char digits[32];
            snprintf(digits, sizeof digits, "%.*Lg", FLT_DIG + 1, attribute->numbers[i]);
            add_missing(decoder, strtod(digits, NULL));
        }
    }
}

static bool is_packed(const cf_attributes *all)
{
    return all->scale_factor.exists || all->add_offset.exists;
}

/* CF wants bounds in stored units, but floats on packed integers are in unpacked units, as in the
 * NCEP reanalyses. A whole number that only a stored value can reach leaves that in doubt. */
static bool pack_bound(const cf_decoder *decoder, const char *name, long double *bound,
                       failure *why)
{
    long double least = least_of(decoder->stored);
    long double greatest = greatest_of(decoder->stored);
    long double packed = roundl((*bound - decoder->add_offset) / decoder->scale_factor);
    if (*bound == floorl(*bound) && *bound >= least && *bound <= greatest &&
        (packed < least - 1 || packed > greatest + 1)) {
        return refuse(why, "its %s has the type of unpacked values, but %Lg fits only packed ones",
                      name, *bound);
    }
    *bound = packed;
    return true;
}

static bool set_valid_range(cf_decoder *decoder, const cf_attributes *all, failure *why)
{
    mr_element stored = decoder->stored;
    long double bounds[] = {-INFINITY, INFINITY};
    for (int side = 0; side < 2; side++) {
        const cf_attribute *given = side == 0 ? &all->valid_min : &all->valid_max;
        if (!given->exists || isnan(given->numbers[0])) {
            continue;
        }
        long double bound = as_stored(stored, given, 0);
        bool is_unpacked = is_packed(all) && !is_float(stored) && is_float(given->element);
        if (is_unpacked && !pack_bound(decoder, given->name, &bound, why)) {
            return false;
        }
        bounds[is_unpacked && decoder->scale_factor < 0 ? 1 - side : side] = bound;
        decoder->has_valid_range = true;
    }
    decoder->valid_min = fmaxl(is_float(stored) ? bounds[0] : ceill(bounds[0]), least_of(stored));
    decoder->valid_max =
        fminl(is_float(stored) ? bounds[1] : floorl(bounds[1]), greatest_of(stored));
    return decoder->valid_min <= decoder->valid_max ||
           refuse(why, "its valid range, %Lg to %Lg, holds no value of its type", bounds[0],
                  bounds[1]);
}

static bool allows_float(const cf_attribute *attribute)
{
    return !attribute->exists || attribute->element == MR_F32;
}

static mr_element decoded_element(const cf_decoder *decoder, const cf_attributes *all)
{
    mr_element stored = decoder->stored;
    if (is_packed(all)) {
        bool fits = stored == MR_F32 || element_size(stored) <= 2;
        return fits && allows_float(&all->scale_factor) && allows_float(&all->add_offset) ? MR_F32
                                                                                          : MR_F64;
    }
    bool declares_missing =
        all->fill_value.exists || all->missing_value.exists || decoder->has_valid_range;
    return declares_missing && !is_float(stored) && element_size(stored) < 8 ? MR_F64 : stored;
}

bool cf_decoder_init(cf_decoder *decoder, const dataset_layout *layout, failure *why)
{
    mr_element element = layout->fields->element;
    cf_attributes all;
    if (!get_attributes(layout, &all, why)) {
        return false;
    }
    *decoder = (cf_decoder){
        .stored = element == MR_F16 ? MR_F32 : apply_signedness(element, &all),
        .scale_factor = all.scale_factor.exists ? (double)all.scale_factor.numbers[0] : 1,
        .add_offset = all.add_offset.exists ? (double)all.add_offset.numbers[0] : -0.0,
    };
    if (!isfinite(decoder->scale_factor) || !isfinite(decoder->add_offset)) {
        return refuse(why, "its scale_factor or add_offset is not finite");
    }
    if (!set_valid_range(decoder, &all, why)) {
        return false;
    }
    add_missing_values(decoder, &all.fill_value);
    add_missing_values(decoder, &all.missing_value);
    /* Bytes are too few for one to be missing by default. */
    if (layout->is_netcdf && !all.fill_value.exists && element_size(element) > 1) {
        add_missing(decoder, netcdf_default_fill(element));
    }
    decoder->declares_missing = all.fill_value.exists || all.missing_value.exists;
    decoder->is_packed = is_packed(&all);
    decoder->masks_nan = all.fill_value.exists && isnan(all.fill_value.numbers[0]);
    decoder->masks_nan |= all.missing_value.exists && isnan(all.missing_value.numbers[0]);
    decoder->decoded = decoded_element(decoder, &all);
    decoder->is_needed = decoder->missing_count > 0 || decoder->has_valid_range ||
                         is_packed(&all) ||
                         memcmp(layout->shape, layout->stored_shape, sizeof layout->shape) != 0;
    decoder->is_needed |= element != MR_F16 && decoder->decoded != element;
    return true;
}

bool cf_consumes_attribute(const char *name)
{
    static const char *const NAMES[] = {"_FillValue", "missing_value", "valid_range", "valid_min",
                                        "valid_max",  "scale_factor",  "add_offset",  "_Unsigned"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (strcmp(name, NAMES[i]) == 0) {
            return true;
        }
    }
    return false;
}
