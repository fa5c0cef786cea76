/* Probing a file waits on a disk or a file server, so threads probe a long list together. They
 * report nothing: a file that needs a message is probed again in turn, so messages keep their
 * order. The list is taken in rounds, since the evidence of tables must be merged in order too. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/dataset.h"
#include "input/list/list.h"
#include "input/split.h"

enum {
    MOST_THREADS = 8,
    MOST_TRIED = 256,
    FILES_PER_RUN = 32,
    RUNS_PER_ROUND = 64
};

/* Neighbouring files of one table, which one thread probes. */
typedef struct probe_run {
    size_t next; /* the first that is not probed */
    size_t end;
    table_evidence evidence;
} probe_run;

typedef struct probe_round {
    input_list *list;
    const input_format *format;
    probe_run runs[RUNS_PER_ROUND];
    size_t run_count;
    atomic_size_t next_run;
} probe_round;

static void mark_noted(void *context, note_kind kind, const char *topic, const char *text)
{
    (void)kind;
    (void)topic;
    (void)text;
    *(bool *)context = true;
}

static void *probe_some(void *context)
{
    probe_round *round = context;
    failure why = {0};
    split_reader *reader = split_reader_new(round->format, &why);
    for (size_t i;
         reader != NULL && (i = atomic_fetch_add(&round->next_run, 1)) < round->run_count;) {
        probe_run *run = &round->runs[i];
        bool noted = false;
        while (run->next < run->end &&
               split_reader_probe(reader, &round->list->files[run->next], &run->evidence,
                                  (note_sink){mark_noted, &noted}, &why) &&
               !noted) {
            run->next++;
        }
        failure_clear(&why);
    }
    split_reader_free(reader);
    return NULL;
}

/* What is left for want of threads is probed in turn. */
static void probe_in_threads(probe_round *round)
{
    pthread_t threads[MOST_THREADS];
    /* A table takes far longer to probe than text does. */
    size_t runs_per_thread = round->format->tables != NULL ? 1 : 4;
    size_t wanted =
        round->run_count > 2 ? min_u64(round->run_count / runs_per_thread, MOST_THREADS) : 0;
    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, probe_some, round) == 0) {
        started++;
    }
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

static void plan_round(probe_round *round, size_t first)
{
    const input_list *list = round->list;
    round->next_run = 0;
    for (round->run_count = 0; first < list->count && round->run_count < RUNS_PER_ROUND;) {
        size_t end = first + 1;
        while (end < min_u64(list->count, first + FILES_PER_RUN) &&
               list->files[end].table == list->files[first].table) {
            end++;
        }
        round->runs[round->run_count++] = (probe_run){.next = first, .end = end};
        first = end;
    }
}

/* The user then sees whether the name is wrong, or the file. */
static void name_file_with_dataset(input_list *list, const input_file *lacking,
                                   split_reader *reader, failure *why)
{
    size_t tried = 0;
    for (input_file *file = list->files; file < list->files + list->count && tried < MOST_TRIED;
         file++) {
        if (file == lacking || file->path == NULL || file->table != lacking->table) {
            continue;
        }
        table_evidence unused = {0};
        bool has_it = split_reader_probe(reader, file, &unused, NO_NOTES, &(failure){0}) &&
                      (list->table_count == 0 || file->findings.size > 0);
        table_evidence_free(&unused);
        if (has_it) {
            failure_add_context(why, "a dataset that %s has is missing", file->path);
            return;
        }
        tried++;
    }
}

/* A file that is skipped loses its path. */
static bool finish_run(probe_round *round, probe_run *run, split_reader *reader, note_sink notes,
                       failure *why)
{
    input_list *list = round->list;
    table_evidence *evidence =
        list->table_count > 0 ? &list->evidence[list->files[run->end - 1].table] : NULL;
    bool ok = evidence == NULL || table_evidence_join(evidence, &run->evidence, why);
    for (input_file *file = list->files + run->next; ok && file < list->files + run->end; file++) {
        if (!split_reader_probe(reader, file, evidence, notes, why)) {
            ok = format_skip_file(round->format, file->path, notes, why);
            if (!ok && why->error_number == DATASET_ABSENT) {
                name_file_with_dataset(list, file, reader, why);
            }
            input_file_set_findings(file, (mr_bytes){0}, why);
            free((char *)file->path);
            file->path = NULL;
        }
    }
    return ok;
}

bool input_list_probe(input_list *list, const input_format *format, note_sink notes, failure *why)
{
    probe_round round = {.list = list, .format = format};
    split_reader *reader = split_reader_new(format, why);
    bool ok = reader != NULL;
    for (size_t first = 0; ok && first < list->count;) {
        plan_round(&round, first);
        probe_in_threads(&round);
        for (probe_run *run = round.runs; run < round.runs + round.run_count; run++) {
            ok = ok && finish_run(&round, run, reader, notes, why);
            table_evidence_free(&run->evidence);
            first = run->end;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->files[i].path != NULL) {
            list->files[kept++] = list->files[i];
        }
    }
    list->count = kept;
    split_reader_free(reader);
    return ok;
}
