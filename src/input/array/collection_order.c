/* Putting the files of a collection in time order. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/array/collection.h"
#include "input/array/file_summary.h"

typedef struct time_step {
    int64_t key; /* an instant, or the bits of a number in a form that sorts */
    size_t file;
} time_step;

typedef struct step_list {
    time_step *items;
    size_t count;
    size_t capacity;
    cf_units units; /* of some file */
} step_list;

/* Its own inverse. */
static int64_t flip_negative(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static bool add_steps(step_list *list, const input_file *file, size_t number, failure *why)
{
    arena memory = {0};
    const description *found = file_summary_decode(file, 1, &memory, why);
    const mr_variable *steps = found != NULL ? join_axis_of(&found->variable).steps : NULL;
    bool ok = found != NULL;
    list->units = steps != NULL ? variable_time_units(steps) : list->units;
    for (size_t i = 0; ok && steps != NULL && i < steps->shape[0]; i++) {
        time_step step = {.file = number};
        double value = (double)element_at(steps->element, steps->data, i) + 0.0;
        if (!list->units.is_time || !cf_units_instant(&list->units, value, &step.key)) {
            memcpy(&step.key, &value, sizeof value);
            step.key = flip_negative(step.key);
        }
        ok = ARRAY_APPEND(list->items, list->count, list->capacity, step, why);
    }
    arena_free(&memory);
    return ok;
}

static int compare_steps(const void *left, const void *right)
{
    const time_step *a = left;
    const time_step *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->file > b->file) - (a->file < b->file);
}

static bool refuse_repeat(const step_list *list, const input_file *files, const time_step *pair,
                          failure *why)
{
    char shown[64];
    if (list->units.is_time) {
        mr_time time = cf_calendar_time(list->units.calendar, pair->key);
        snprintf(shown, sizeof shown, "%04" PRId32 "-%02d-%02d %02d:%02d:%02d", time.year,
                 time.month, time.day, time.hour, time.minute, time.second);
    } else {
        int64_t bits = flip_negative(pair->key);
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        snprintf(shown, sizeof shown, "%.15g", value);
    }
    if (pair[0].file == pair[1].file) {
        return refuse(why, "the time step %s occurs twice in %s", shown, files[pair->file].path);
    }
    return refuse(why, "the time step %s occurs twice: in %s and in %s", shown,
                  files[pair[0].file].path, files[pair[1].file].path);
}

/* Files without steps come last. */
static bool reorder(const step_list *list, input_file *files, size_t count, failure *why)
{
    input_file *unsorted = array_new(count, sizeof *unsorted, why);
    if (unsorted == NULL) {
        return false;
    }
    memcpy(unsorted, files, count * sizeof *files);
    for (size_t i = 0; i < list->count + count; i++) {
        input_file *file = &unsorted[i < list->count ? list->items[i].file : i - list->count];
        if (file->path != NULL) {
            *files++ = *file;
            file->path = NULL;
        }
    }
    free(unsorted);
    return true;
}

bool collection_sort(input_file *files, size_t count, failure *why)
{
    step_list list = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_steps(&list, &files[i], i, why);
    }
    if (ok && list.count > 0) {
        qsort(list.items, list.count, sizeof *list.items, compare_steps);
    }
    for (size_t i = 1; ok && i < list.count; i++) {
        ok = list.items[i - 1].key != list.items[i].key ||
             refuse_repeat(&list, files, &list.items[i - 1], why);
    }
    ok = ok && reorder(&list, files, count, why);
    free(list.items);
    return ok;
}
