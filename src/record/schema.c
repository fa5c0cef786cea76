#include "record/schema.h"

#include <stdio.h>

#include "base/array.h"
#include "base/quantity.h"

const char *const order_names[] = {"bytes", "numeric", "input", "custom", NULL};

/* Indexed by the negated type. */
static const char *const plain_types[] = {"bytes", "int64", "double", "none"};
static const char fixed_prefix[] = "fixed:";

type_name type_show(mr_type type)
{
    type_name name = {""};
    if (type > 0) {
        snprintf(name.text, sizeof name.text, "%s%d", fixed_prefix, (int)type);
    } else if (type >= MR_NONE) {
        snprintf(name.text, sizeof name.text, "%s", plain_types[-type]);
    }
    return name;
}

bool type_parse(const char *name, mr_type *type)
{
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        if (strcmp(name, plain_types[i]) == 0) {
            *type = -(mr_type)i;
            return true;
        }
    }
    int64_t size = 0;
    if (strncmp(name, fixed_prefix, sizeof fixed_prefix - 1) != 0 ||
        !quantity_parse_int(name + sizeof fixed_prefix - 1, &size) || size < 1 ||
        size > INT32_MAX) {
        return false;
    }
    *type = MR_FIXED(size);
    return true;
}
