#include "table/aggregate_query.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const agg_function FUNCTIONS[] = {
    {"count", BY_STATE, MR_COUNT, .takes_text = true, .takes_times = true},
    {"distinct", BY_COUNTING_DISTINCT, MR_COUNT, .takes_text = true, .takes_times = true},
    {"sum", BY_STATE, MR_SUM, .takes_times = false},
    {"mean", BY_STATE, MR_MEAN, .takes_times = true},
    {"min", BY_STATE, MR_MIN, .takes_text = true, .takes_times = true},
    {"max", BY_STATE, MR_MAX, .takes_text = true, .takes_times = true},
    {"var", BY_STATE, MR_VARIANCE, .takes_times = false},
    {"std", BY_STATE, MR_STDDEV, .takes_times = false},
    {"median", BY_QUANTILE, MR_COUNT, .takes_times = true},
    {"quantile", BY_QUANTILE, MR_COUNT, .takes_times = true, .takes_fraction = true},
    {"first", BY_STATE, MR_FIRST, .takes_text = true, .takes_times = true},
    {"last", BY_STATE, MR_LAST, .takes_text = true, .takes_times = true},
};

#define FUNCTION_COUNT (sizeof FUNCTIONS / sizeof *FUNCTIONS)

void agg_query_free(agg_query *query)
{
    for (size_t i = 0; i < query->count; i++) {
        free(query->items[i].name);
    }
    free(query->items);
    column_list_free(&query->columns);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " ");
}

static const agg_function *read_function(mr_job *job, const char **text)
{
    const char *start = skip_blanks(*text);
    size_t size = strcspn(start, "(, ");
    char known[256] = "";
    size_t used = 0;
    for (const agg_function *function = FUNCTIONS; function < FUNCTIONS + FUNCTION_COUNT;
         function++) {
        if (strlen(function->name) == size && strncasecmp(function->name, start, size) == 0) {
            *text = skip_blanks(start + size);
            return function;
        }
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", used > 0 ? ", " : "",
                                 function->name);
    }
    mr_job_refuse(job, "--agg: there is no function \"%.*s\"; the functions are %s", (int)size,
                  start, known);
    return NULL;
}

/* The bracket that closes the one at `open`, or NULL. A name such as Price (EUR) needs no quotes.
 */
static const char *find_closing_bracket(const char *open)
{
    const char *at = skip_blanks(open + 1);
    while (*at == '"' && strchr(at + 1, '"') != NULL) {
        at = strchr(at + 1, '"') + 1;
    }
    for (size_t depth = 1; *at != '\0'; at++) {
        depth += *at == '(';
        if (*at == ')' && --depth == 0) {
            return at;
        }
    }
    return NULL;
}

/* Takes ",Q" off the end of the arguments. */
static bool cut_fraction(mr_job *job, char *arguments, double *fraction)
{
    char *comma = strrchr(arguments, ',');
    char *end = NULL;
    if (comma != NULL) {
        *fraction = strtod(comma + 1, &end);
    }
    if (comma == NULL || end == comma + 1 || *skip_blanks(end) != '\0' ||
        !(*fraction >= 0 && *fraction <= 1)) {
        mr_job_refuse(job,
                      "--agg: quantile(%s) needs a column and a number from 0 to 1, as in "
                      "quantile(v,0.9)",
                      arguments);
        return false;
    }
    *comma = '\0';
    return true;
}

static bool read_arguments(mr_job *job, agg_query *query, agg_item *item, const char **text)
{
    const char *open = *text;
    const char *close = find_closing_bracket(open);
    if (close == NULL) {
        mr_job_refuse(job, "--agg: the bracket is not closed in %s%s", item->function->name, open);
        return false;
    }
    *text = skip_blanks(close + 1);
    char *arguments = strndup(open + 1, (size_t)(close - open - 1));
    if (arguments == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    const char *name = skip_blanks(arguments);
    bool ok = !item->function->takes_fraction || cut_fraction(job, arguments, &item->fraction);
    if (ok && *skip_blanks(name + (*name == '*')) != '\0') {
        item->column = query->columns.count;
        ok = column_list_read(job, &query->columns, "agg", &name, "");
    }
    free(arguments);
    return ok;
}

static bool read_name(mr_job *job, agg_item *item, const char **text)
{
    const char *start = skip_blanks(*text);
    item->is_named = *start == '"' || start[strcspn(start, "=(,")] == '=';
    if (!item->is_named) {
        return true;
    }
    column_list names = {0};
    bool ok = column_list_read(job, &names, "agg", text, "=");
    if (ok && (item->name = strdup(names.names[0])) == NULL) {
        mr_job_fail(job, "out of memory");
        ok = false;
    }
    *text += **text == '=';
    column_list_free(&names);
    return ok;
}

static bool read_item(mr_job *job, agg_query *query, const char **text)
{
    agg_item *items = realloc(query->items, (query->count + 1) * sizeof *items);
    if (items == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    query->items = items;
    agg_item *item = &items[query->count++];
    *item = (agg_item){.column = MR_ALL_ROWS, .fraction = 0.5};
    if (!read_name(job, item, text) || (item->function = read_function(job, text)) == NULL ||
        (**text == '(' && !read_arguments(job, query, item, text))) {
        return false;
    }
    const agg_function *function = item->function;
    if (item->column == MR_ALL_ROWS && function != &FUNCTIONS[0]) {
        mr_job_refuse(job, "--agg: %s needs a column, as in %s(v%s)", function->name,
                      function->name, function->takes_fraction ? ",0.9" : "");
        return false;
    }
    if (**text != ',' && **text != '\0') {
        mr_job_refuse(job, "--agg: a comma is missing before %s", *text);
        return false;
    }
    return true;
}

/* Whether only its fraction tells it from another item without a name. */
static bool needs_fraction_in_name(const agg_query *query, const agg_item *item)
{
    const char *const *columns = query->columns.names;
    for (const agg_item *other = query->items; other < query->items + query->count; other++) {
        if (item->function->takes_fraction && other != item && !other->is_named &&
            other->function == item->function &&
            strcmp(columns[other->column], columns[item->column]) == 0) {
            return true;
        }
    }
    return false;
}

static bool give_name(mr_job *job, const agg_query *query, agg_item *item)
{
    const char *column = item->column != MR_ALL_ROWS ? query->columns.names[item->column] : "";
    char fraction[32] = "";
    if (needs_fraction_in_name(query, item)) {
        snprintf(fraction, sizeof fraction, "_%.15g", item->fraction);
    }
    size_t size = strlen(item->function->name) + strlen(column) + sizeof fraction;
    item->name = malloc(size);
    if (item->name == NULL) {
        mr_job_fail(job, "out of memory");
        return false;
    }
    snprintf(item->name, size, "%s%s%s%s", item->function->name,
             item->column != MR_ALL_ROWS ? "_" : "", column, fraction);
    return true;
}

bool agg_query_parse(mr_job *job, agg_query *query)
{
    if (mr_job_option(job, "agg") == NULL) {
        mr_job_refuse(job, "say what to compute with --agg, as in --agg 'count,sum(v)'");
        return false;
    }
    bool ok = column_list_parse(job, &query->columns, "by");
    query->by_count = query->columns.count;
    const char *text;
    for (size_t i = 0; ok && (text = mr_job_option_at(job, "agg", i)) != NULL; i++) {
        do {
            ok = read_item(job, query, &text);
        } while (ok && *text++ != '\0');
    }
    for (size_t i = 0; ok && i < query->count; i++) {
        ok = query->items[i].is_named || give_name(job, query, &query->items[i]);
    }
    return ok;
}
