#include "base/options.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/quantity.h"

static option *find_name(const options *all, mr_bytes name)
{
    /* The last of a name has replaced any other. */
    for (size_t i = all->count; i-- > 0;) {
        if (mr_equal(mr_string(all->items[i].spec.name), name)) {
            return &all->items[i];
        }
    }
    return NULL;
}

static option *find_letter(const options *all, char letter)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].spec.letter == letter) {
            return &all->items[i];
        }
    }
    return NULL;
}

static void free_option(option *item)
{
    free((char *)item->spec.name);
    free((char *)item->spec.placeholder);
    free((char *)item->spec.help);
    string_list_free(&item->values);
}

static bool declare(options *all, const option_spec *spec, failure *why)
{
    const option *earlier = options_find(all, spec->name);
    if (earlier != NULL && !earlier->gives_way) {
        return fail(why, "the option --%s is declared twice", spec->name);
    }
    if (spec->letter != 0 && find_letter(all, spec->letter) != NULL) {
        return fail(why, "the option -%c is declared twice", spec->letter);
    }
    option item = {.spec.letter = spec->letter};
    item.spec.name = string_copy(spec->name, why);
    item.spec.help = string_copy(spec->help != NULL ? spec->help : "", why);
    if (spec->placeholder != NULL) {
        item.spec.placeholder = string_copy(spec->placeholder, why);
    }
    if (item.spec.name == NULL || item.spec.help == NULL ||
        (spec->placeholder != NULL && item.spec.placeholder == NULL) ||
        !ARRAY_APPEND(all->items, all->count, all->capacity, item, why)) {
        free_option(&item);
        return false;
    }

    return true;
}

bool options_declare_replaceable(options *all, const option_spec *spec, failure *why)
{
    if (!declare(all, spec, why)) {
        return false;
    }
    all->items[all->count - 1].gives_way = true;
    return true;
}

const char *options_get_unless_replaced(const options *all, const char *name)
{
    const option *item = options_find(all, name);
    return item != NULL && item->gives_way ? options_get(all, name) : NULL;
}

bool options_declare(options *all, const option_spec *specs, size_t count, failure *why)
{
    for (size_t i = 0; i < count; i++) {
        if (!declare(all, &specs[i], why)) {
            return false;
        }
    }
    return true;
}

static bool give_value(option *item, const char *value, failure *why)
{
    const char *name = item->spec.name;
    if (item->spec.placeholder == NULL && value != NULL) {
        return refuse(why, "%s%s takes no value", option_dashes(name), name);
    }
    if (item->spec.placeholder != NULL && value == NULL) {
        return refuse(why, "%s%s needs a value: %s", option_dashes(name), name,
                      item->spec.placeholder);
    }
    return string_list_add(&item->values, value != NULL ? value : "", why);
}

typedef struct argument_queue {
    char *const *next;
    char *const *end;
} argument_queue;

static const char *take_argument(argument_queue *queue)
{
    return queue->next < queue->end ? *queue->next++ : NULL;
}

static bool has_placeholder(const option *item, const char *const *placeholders)
{
    while (*placeholders != NULL && strcmp(*placeholders, item->spec.placeholder) != 0) {
        placeholders++;
    }
    return *placeholders != NULL;
}

/* A pattern may be any text. A path never starts with a dash, as a misspelled option does. */
static bool looks_like_option(const options *all, const option *item, const char *text)
{
    static const char *const patterns[] = {"PATTERN", "REGEX", "TEXT", NULL};
    static const char *const paths[] = {"FILE", "DIR", "NAME", "LIST", "PATH", NULL};
    if (text[0] != '-' || text[1] == '\0' || has_placeholder(item, patterns)) {
        return false;
    }
    return has_placeholder(item, paths) ||
           (text[1] == '-' ? find_name(all, mr_bytes_of(text + 2, strcspn(text + 2, "="))) != NULL
                           : text[2] == '\0' && find_letter(all, text[1]) != NULL);
}

/* Gives an option the next argument, if it takes a value. */
static bool take_value(const options *all, option *item, argument_queue *queue, failure *why)
{
    const char *value = item->spec.placeholder != NULL ? take_argument(queue) : NULL;
    if (value != NULL && item->spec.name[0] == '-' && value[0] == '-' && value[1] != '\0') {
        give_value(item, NULL, why);
    } else if (value != NULL && looks_like_option(all, item, value)) {
        refuse(why, "--%s needs a value: %s. If %s is that value, write --%s=%s", item->spec.name,
               item->spec.placeholder, value, item->spec.name, value);
    }
    bool ok = give_value(item, value, why);
    while (ok && value != NULL && item->spec.name[0] == '-' &&
           string_ends_with(item->spec.placeholder, "...") && queue->next < queue->end &&
           **queue->next != '-') {
        ok = give_value(item, take_argument(queue), why);
    }
    return ok;
}

static bool parse_long(options *all, const char *text, argument_queue *queue, failure *why)
{
    mr_bytes name = mr_bytes_of(text, strcspn(text, "="));
    option *item = find_name(all, name);
    if (item == NULL) {
        return refuse(why, "unknown option --%.*s (see --help)", (int)name.size, name.data);
    }
    if (text[name.size] == '=') {
        return give_value(item, text + name.size + 1, why);
    }
    return take_value(all, item, queue, why);
}

static bool has_words_with_one_dash(const options *all)
{
    bool found = false;
    for (size_t i = 0; i < all->count; i++) {
        found |= all->items[i].spec.name[0] == '-';
    }
    return found;
}

static bool parse_letters(options *all, const char *letters, argument_queue *queue, failure *why)
{
    for (; *letters != '\0'; letters++) {
        option *item = find_letter(all, *letters);
        if (item == NULL) {
            return refuse(why, "unknown option -%.*s (see --help)",
                          has_words_with_one_dash(all) ? (int)strlen(letters) : 1, letters);
        }
        if (item->spec.placeholder != NULL) {
            return letters[1] != '\0' ? give_value(item, letters + 1, why)
                                      : take_value(all, item, queue, why);
        }
        if (!give_value(item, NULL, why)) {
            return false;
        }
    }
    return true;
}

bool options_parse(options *all, int count, char *const *arguments, failure *why)
{
    argument_queue queue = {arguments, arguments + count};
    bool only_operands = false;
    bool ok = true;
    for (const char *text; ok && (text = take_argument(&queue)) != NULL;) {
        if (only_operands || text[0] != '-' || text[1] == '\0') {
            ok = string_list_add(&all->operands, text, why);
        } else if (strcmp(text, "--") == 0) {
            only_operands = true;
        } else if (text[1] == '-') {
            ok = parse_long(all, text + 2, &queue, why);
        } else if (options_find(all, text) != NULL) {
            ok = take_value(all, find_name(all, mr_string(text)), &queue, why);
        } else {
            ok = parse_letters(all, text + 1, &queue, why);
        }
    }
    all->read_to_end = ok;
    return !failure_is_set(why);
}

bool options_set(options *all, const char *name, const char *value, failure *why)
{
    option *item = find_name(all, mr_string(name));
    return item != NULL ? give_value(item, value, why) : refuse(why, "unknown option --%s", name);
}

const option *options_find(const options *all, const char *name)
{
    return find_name(all, mr_string(name));
}

const char *options_get(const options *all, const char *name)
{
    const option *item = options_find(all, name);
    return item != NULL && item->values.count > 0 ? item->values.items[item->values.count - 1]
                                                  : NULL;
}

bool options_get_int(const options *all, const char *name, int64_t least, int64_t most,
                     int64_t *number, failure *why)
{
    const char *text = options_get(all, name);
    int64_t parsed = 0;
    if (text == NULL) {
        return true;
    }
    if (!quantity_parse_int(text, &parsed)) {
        return refuse(why, "--%s needs a whole number or a size such as 64M, not \"%s\"", name,
                      text);
    }
    if (parsed < least || parsed > most) {
        return refuse(why, "--%s must be at %s %" PRId64 ", not %s", name,
                      parsed < least ? "least" : "most", parsed < least ? least : most, text);
    }
    *number = parsed;
    return true;
}

bool options_get_double(const options *all, const char *name, double least, double most,
                        double *number, failure *why)
{
    const char *text = options_get(all, name);
    double parsed = 0;
    if (text == NULL) {
        return true;
    }
    if (!quantity_parse_double(text, &parsed)) {
        return refuse(why, "--%s needs a number, not \"%s\"", name, text);
    }
    if (parsed < least || parsed > most) {
        return refuse(why, "--%s must be at %s %g, not %s", name, parsed < least ? "least" : "most",
                      parsed < least ? least : most, text);
    }
    *number = parsed;
    return true;
}

bool options_get_choice(const options *all, const char *name, const char *const *choices,
                        int *index, failure *why)
{
    const char *text = options_get(all, name);
    if (text == NULL) {
        return true;
    }
    for (int i = 0; choices[i] != NULL; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    buffer list = {0};
    for (int i = 0; choices[i] != NULL; i++) {
        const char *separator = choices[i + 1] == NULL ? " or " : ", ";
        buffer_printf(&list, "%s%s", i == 0 ? "" : separator, choices[i]);
    }
    if (buffer_check(&list, why)) {
        refuse(why, "--%s must be %s, not \"%s\"", name, buffer_bytes(&list).data, text);
    }
    buffer_free(&list);
    return false;
}

void options_print(const options *all, size_t first, size_t count, FILE *out)
{
    enum {
        HELP_COLUMN = 33
    };
    for (size_t i = first; i < first + count; i++) {
        const option_spec *spec = &all->items[i].spec;
        if (options_find(all, spec->name) != &all->items[i]) {
            continue;
        }
        int width =
            spec->letter != 0 ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        width += fprintf(out, "%s%s %s", option_dashes(spec->name), spec->name,
                         spec->placeholder != NULL ? spec->placeholder : "");
        if (width >= HELP_COLUMN) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", spec->help);
    }
}

void options_free(options *all)
{
    for (size_t i = 0; i < all->count; i++) {
        free_option(&all->items[i]);
    }
    free(all->items);
    string_list_free(&all->operands);
    *all = (options){0};
}
