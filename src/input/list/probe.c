/* Probing a file waits on a disk or a file server, so threads probe a long list together. They
 * report nothing: a file that needs a message is probed again in turn, so messages keep their
 * order.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/list/list.h"
#include "input/split.h"

enum {
    MOST_THREADS = 8,
    FILES_PER_THREAD = 128
};

typedef struct shared_work {
    input_list *list;
    const input_format *format;
    bool *probed; /* for each file */
    atomic_size_t next;
} shared_work;

static void mark_noted(void *context, note_kind kind, const char *topic, const char *text)
{
    (void)kind;
    (void)topic;
    (void)text;
    *(bool *)context = true;
}

static void *probe_some(void *context)
{
    shared_work *work = context;
    failure why = {0};
    split_reader *reader = split_reader_new(work->format, &why);
    for (size_t i; reader != NULL && (i = atomic_fetch_add(&work->next, 1)) < work->list->count;) {
        input_file *file = &work->list->files[i];
        bool noted = false;
        work->probed[i] =
            split_reader_probe(reader, file, (note_sink){mark_noted, &noted}, &why) && !noted;
        failure_clear(&why);
    }
    split_reader_free(reader);
    return NULL;
}

/* What is left for want of threads is probed in turn. */
static void probe_in_threads(shared_work *work)
{
    pthread_t threads[MOST_THREADS];
    size_t wanted = min_u64(work->list->count / FILES_PER_THREAD, MOST_THREADS);
    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, probe_some, work) == 0) {
        started++;
    }
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

bool input_list_probe(input_list *list, const input_format *format, note_sink notes, failure *why)
{
    shared_work work = {list, format, array_new(list->count, sizeof(bool), why), 0};
    split_reader *reader = split_reader_new(format, why);
    bool ok = reader != NULL && work.probed != NULL;
    if (ok) {
        probe_in_threads(&work);
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        input_file file = list->files[i];
        if (ok && (work.probed[i] || split_reader_probe(reader, &file, notes, why))) {
            list->files[kept++] = file;
        } else {
            ok = ok && format_skip_file(format, file.path, notes, why);
            free((char *)file.path);
        }
    }
    list->count = kept;
    split_reader_free(reader);
    free(work.probed);
    return ok;
}
