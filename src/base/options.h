/* Command-line options: declaring them, parsing them and listing them for --help. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include <stdio.h>

#include "base/string_list.h"

typedef struct option_spec {
    const char *name;        /* without the dashes; "-NAME" is typed just so, with one */
    char letter;             /* or 0 */
    const char *placeholder; /* such as "SIZE"; NULL for a flag */
    const char *help;
} option_spec;

typedef struct option {
    option_spec spec;
    string_list values; /* one for each time it was given; "" for a flag */
    bool gives_way;
    bool is_operational; /* it does not affect the rows */
} option;

/* Starts zeroed, and owns copies of its strings. */
typedef struct options {
    option *items;
    size_t count;
    size_t capacity;
    string_list operands; /* the arguments that are no options */
    bool read_to_end;     /* parsing got through all arguments, even if it refused a value */
} options;

static inline const char *option_dashes(const char *name)
{
    return name[0] == '-' ? "" : "--";
}

bool options_declare(options *all, const option_spec *specs, size_t count, failure *why);

/* For an option that programs may already have under its name: declaring the name again replaces
 * it. Read it with options_get_unless_replaced. */
bool options_declare_replaceable(options *all, const option_spec *spec, failure *why);
const char *options_get_unless_replaced(const options *all, const char *name);

/* Takes arguments without the program's name. Options may stand anywhere before a "--", as
 * "--name VALUE", "--name=VALUE", "-x VALUE", "-xVALUE" or, for flags, "-xyz". A separate VALUE
 * that looks like an option is refused, unless its placeholder is PATTERN, REGEX or TEXT. With a
 * placeholder that ends in "...", an option takes all the words up to the next option. */
bool options_parse(options *all, int count, char *const *arguments, failure *why);

/* `value` is NULL for a flag. */
bool options_set(options *all, const char *name, const char *value, failure *why);

/* NULL if no such option was declared. */
const option *options_find(const options *all, const char *name);

/* The last value, or NULL if the option was not given. */
const char *options_get(const options *all, const char *name);

/* These leave `number` or `index` alone if the option was not given. `choices` ends with NULL. */
bool options_get_int(const options *all, const char *name, int64_t least, int64_t most,
                     int64_t *number, failure *why);
bool options_get_double(const options *all, const char *name, double least, double most,
                        double *number, failure *why);
bool options_get_choice(const options *all, const char *name, const char *const *choices,
                        int *index, failure *why);

/* Lists `count` options, from the one declared at `first`. */
void options_print(const options *all, size_t first, size_t count, FILE *out);

void options_free(options *all);

#endif
