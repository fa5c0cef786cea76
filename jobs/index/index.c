/* The inverted index: for each word, a JSON object of path to count. Map counts the words of a file
 * and emits each with a posting, which is a count and then the path. Reduce adds up the postings of
 * each path, since a file may be in many splits. */
#include <stdio.h>

#include "buffer.h"
#include "decimal.h"
#include "index/word_counts.h"
#include "jobs.h"
#include "setup.h"

enum {
    COUNT_SIZE = sizeof(uint64_t),
    MOST_ESCAPED = 6 /* the bytes that one byte can take in JSON */
};

/* A posting that reduce has gathered. Its path is in `paths`, which moves as it grows. */
typedef struct posting {
    const job_buffer *paths;
    size_t start;
    size_t size;
    uint64_t count;
} posting;

typedef struct indexing {
    mr_words *words;
    word_counts *counts;
    job_buffer value; /* map's posting for the file being counted, with a NUL after it */
    size_t value_size;
    job_buffer postings;
    job_buffer paths;
    job_buffer json;
} indexing;

static void indexing_free(void *state)
{
    indexing *index = state;
    mr_words_free(index->words);
    word_counts_free(index->counts);
    free(index->value.data);
    free(index->postings.data);
    free(index->paths.data);
    free(index->json.data);
    free(index);
}

static void emit_posting(mr_task *task, indexing *index, mr_bytes word, uint64_t count)
{
    memcpy(index->value.data, &count, COUNT_SIZE);
    mr_emit(task, word, mr_bytes_of(index->value.data, index->value_size));
}

/* Also ends each attempt, failed or not, so that the next starts with no counts. */
static void emit_counts(mr_task *task)
{
    indexing *index = mr_state(task);
    mr_bytes word;
    uint64_t count;
    while (index->counts != NULL && word_counts_take(index->counts, &word, &count)) {
        emit_posting(task, index, word, count);
    }
}

static bool switch_to_file(mr_task *task, indexing *index, const char *path)
{
    if (index->counts == NULL && (index->counts = word_counts_new(mr_size_limit(task))) == NULL) {
        mr_fail(task, "out of memory");
        return false;
    }
    if (index->value_size > 0 && strcmp(index->value.data + COUNT_SIZE, path) == 0) {
        return true;
    }
    emit_counts(task);
    size_t size = strlen(path);
    char *value = job_buffer_reserve(task, &index->value, COUNT_SIZE + size + 1);
    if (value != NULL) {
        memcpy(value + COUNT_SIZE, path, size + 1);
        index->value_size = COUNT_SIZE + size;
    }
    return value != NULL;
}

static void map(mr_task *task, mr_bytes text)
{
    indexing *index = mr_state(task);
    if (!switch_to_file(task, index, mr_path(task))) {
        return;
    }
    mr_check_encoding(task, text);
    int64_t words = 0;
    mr_word_batch batch;
    while (mr_next_words(task, index->words, &text, &batch)) {
        for (size_t i = 0; i < batch.count; i++) {
            if (!word_counts_add(index->counts, mr_word_at(&batch, i))) {
                emit_counts(task);
                emit_posting(task, index, mr_word_at(&batch, i), 1);
            }
        }
        words += (int64_t)batch.count;
    }
    mr_count(task, "words", words);
}

static mr_bytes path_of(const posting *item)
{
    return mr_bytes_of(item->paths->data + item->start, item->size);
}

static int compare_postings(const void *a, const void *b)
{
    return mr_compare(path_of(a), path_of(b));
}

static void refuse_word(mr_task *task, mr_bytes word)
{
    mr_refuse(task,
              "the paths of the word '%.*s' take more than the %zu bytes that a value may have, "
              "an eighth of --memory; raise --memory, or index fewer files at a time",
              (int)(word.size < 80 ? word.size : 80), word.data, mr_size_limit(task));
}

/* Returns how many postings it left in `postings`, sorted by path; 0 after a failure. Files come in
 * that order already, but the pages of a crawl need not. */
static size_t gather(mr_task *task, indexing *index, mr_bytes word, mr_values *values)
{
    posting *all = NULL;
    size_t count = 0;
    size_t used = 0;
    bool sorted = true;
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_bytes path = mr_bytes_of(value.data + COUNT_SIZE, value.size - COUNT_SIZE);
        int order = count > 0 ? mr_compare(path, path_of(&all[count - 1])) : 1;
        if (order == 0) {
            all[count - 1].count += (uint64_t)mr_as_int(value);
            continue;
        }
        if (used + path.size > mr_size_limit(task)) {
            refuse_word(task, word);
            return 0;
        }
        all = (posting *)job_buffer_reserve(task, &index->postings, (count + 1) * sizeof *all);
        if (all == NULL || job_buffer_reserve(task, &index->paths, used + path.size) == NULL) {
            return 0;
        }
        memcpy(index->paths.data + used, path.data, path.size);
        all[count++] = (posting){&index->paths, used, path.size, (uint64_t)mr_as_int(value)};
        used += path.size;
        sorted &= order > 0;
    }
    if (!sorted) {
        qsort(all, count, sizeof *all, compare_postings);
    }
    return count;
}

static char *escape_utf8(mr_bytes text, char *out)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte < ' ') {
            out += sprintf(out, "\\u%04x", byte);
            continue;
        }
        if (byte == '"' || byte == '\\') {
            *out++ = '\\';
        }
        *out++ = (char)byte;
    }
    return out;
}

/* JSON must be UTF-8, so any other byte is shown as the four characters \xNN. */
static char *escape(mr_bytes text, char *out)
{
    for (;;) {
        size_t valid = mr_utf8_prefix(text);
        out = escape_utf8(mr_bytes_of(text.data, valid), out);
        if (valid == text.size) {
            return out;
        }
        out += sprintf(out, "\\\\x%02x", (uint8_t)text.data[valid]);
        text = mr_bytes_of(text.data + valid + 1, text.size - valid - 1);
    }
}

/* Writes "PATH":COUNT and a comma. */
static char *write_member(mr_bytes path, uint64_t count, char *out)
{
    *out++ = '"';
    out = escape(path, out);
    *out++ = '"';
    *out++ = ':';
    out = decimal_write(count, out);
    *out++ = ',';
    return out;
}

static void reduce(mr_task *task, mr_bytes word, mr_values *values)
{
    indexing *index = mr_state(task);
    size_t count = gather(task, index, word, values);
    posting *all = (posting *)index->postings.data;
    size_t size = 1;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && mr_equal(path_of(&all[i]), path_of(&all[i + 1]))) {
            all[i + 1].count += all[i].count;
            continue;
        }
        size_t room = all[i].size * MOST_ESCAPED + DECIMAL_MOST + sizeof "\"\":,";
        char *json = job_buffer_reserve(task, &index->json, size + room);
        if (json == NULL) {
            return;
        }
        size = (size_t)(write_member(path_of(&all[i]), all[i].count, json + size) - json);
        if (size > mr_size_limit(task)) {
            refuse_word(task, word);
            return;
        }
    }
    if (count > 0) {
        index->json.data[0] = '{';
        index->json.data[size - 1] = '}';
        mr_emit(task, word, mr_bytes_of(index->json.data, size));
    }
}

static void setup(mr_job *job)
{
    indexing *index = job_new_state(job, sizeof *index, indexing_free);
    if (index != NULL) {
        index->words = mr_words_from_options(job, MR_LETTER_WORDS);
    }
}

mr_job *index_job(void)
{
    mr_job *job = mr_job_new("index");
    mr_job_set_help(job, "List the files that hold each word, and how often.",
                    "millrace index --ranks 4 --lower manuals -o index.h5\n"
                    "millrace index --words space --include '*.log' logs");
    mr_words_add_options(job, MR_LETTER_WORDS);
    mr_job_add_column_option(job);
    mr_job_set_setup(job, setup);
    mr_job_set_block_map(job, map);
    mr_job_set_hooks(job, MR_MAP, NULL, emit_counts);
    mr_job_set_reduce(job, reduce);
    return job;
}
