/* Joins two tables of KEY<tab>FIELDS lines by secondary sort:
 *
 *     join --unique 'customers*' customers.tsv orders/
 *
 * Each key gets a tag that sorts the row of the unique table first. Reduce then holds that
 * one row while the other table's rows stream by, however many there are. */
#include <fnmatch.h>
#include <stdlib.h>

#include <millrace/millrace.h>

#define UNIQUE "\t1" /* keys hold no tab, so no other sorts between these two */
#define OTHER "\t2"
#define TAG_SIZE 2

typedef struct join {
    const char *unique_paths;
    char *text; /* to build keys and rows in */
    size_t capacity;
} join;

static void free_join(void *state)
{
    free(((join *)state)->text);
    free(state);
}

/* Puts `bytes` after the first `kept` of the text, and returns all of that. */
static mr_bytes append(mr_task *task, size_t kept, mr_bytes bytes)
{
    join *state = mr_state(task);
    size_t size = kept + bytes.size;
    if (size >= state->capacity) {
        char *larger = realloc(state->text, 2 * size + 1);
        if (larger == NULL) {
            mr_fail(task, "out of memory");
            return mr_string("");
        }
        state->text = larger;
        state->capacity = 2 * size + 1;
    }
    memcpy(state->text + kept, bytes.data, bytes.size);
    return mr_bytes_of(state->text, size);
}

static void map(mr_task *task, mr_bytes block)
{
    const join *state = mr_state(task);
    mr_bytes tag = mr_string(fnmatch(state->unique_paths, mr_path(task), 0) == 0 ? UNIQUE : OTHER);
    for (mr_bytes line; mr_next_record(task, &block, &line);) {
        const char *tab = memchr(line.data, '\t', line.size);
        if (tab == NULL) {
            mr_refuse(task, "%s has a line with no tab", mr_path(task));
            return;
        }
        size_t key_size = (size_t)(tab - line.data);
        mr_bytes key = append(task, 0, mr_bytes_of(line.data, key_size));
        mr_emit(task, append(task, key.size, tag), mr_bytes_of(tab + 1, line.size - key_size - 1));
    }
}

static mr_bytes without_tag(void *state, mr_bytes key)
{
    (void)state;
    return mr_bytes_of(key.data, key.size - TAG_SIZE);
}

static bool is_unique(mr_bytes key)
{
    return mr_equal(mr_bytes_of(key.data + key.size - TAG_SIZE, TAG_SIZE), mr_string(UNIQUE));
}

static void reduce(mr_task *task, mr_bytes tagged, mr_values *values)
{
    mr_bytes key = without_tag(NULL, tagged);
    size_t held = 0; /* the unique row's fields and a tab, at the start of the text */
    for (mr_bytes fields; mr_next_value(values, &fields);) {
        bool unique = is_unique(mr_value_key(values));
        if (unique && held > 0) {
            mr_refuse(task, "the unique table has two rows for %.*s", (int)key.size, key.data);
        } else if (unique) {
            held = append(task, append(task, 0, fields).size, mr_string("\t")).size;
        } else if (held > 0) {
            mr_emit(task, key, append(task, held, fields));
        } else {
            mr_count(task, "unmatched", 1);
        }
    }
}

static void setup(mr_job *job)
{
    join *state = calloc(1, sizeof *state);
    if (state == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    mr_job_set_state(job, state, free_join);
    state->unique_paths = mr_job_option(job, "unique");
    if (state->unique_paths == NULL) {
        mr_job_refuse(job, "--unique must say which files are the table with one row a key");
    }
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("join");
    mr_job_set_help(job, "Join two tables of KEY<tab>FIELDS lines on their keys.", NULL);
    mr_job_add_option(job, "unique", 0, "GLOB", "The paths of the table with one row a key");
    mr_job_set_setup(job, setup);
    mr_job_set_block_map(job, map);
    mr_job_set_grouping(job, without_tag);
    mr_job_set_reduce(job, reduce);
    return mr_main(job, argc, argv);
}
