/* Candidates pile up until there are twice as many as are wanted, and then the better half stays.
 * The worst key of that half keeps out most of the rows that follow. */
#include "table/top_k.h"

#include "table/projection.h"

enum {
    LEAST_SURPLUS = 256,
    /* Of the memory: the candidates, their keys, and the copy of those that stay. */
    CANDIDATE_SHARE = 6,
    MOST_CANDIDATE_BYTES = 256 << 20,
    RANKING_BYTES_PER_ROW = 16
};

struct top_k {
    mr_task *task;
    uint64_t limit;
    size_t memory;
    mr_builder *candidates;
    mr_builder *spare;
    size_t count;
    size_t bytes;
    job_buffer rows;
    job_buffer cutoff_memory;
    mr_bytes cutoff; /* no value until `limit` rows were seen */
};

typedef struct ranked_row {
    mr_bytes key;
    uint32_t row;
} ranked_row;

top_k *top_k_new(mr_task *task, const mr_schema *schema, uint64_t limit, size_t memory)
{
    top_k *top = malloc(sizeof *top);
    if (top == NULL) {
        mr_fail(task, "out of memory");
        return NULL;
    }
    memory /= CANDIDATE_SHARE;
    *top = (top_k){.task = task,
                   .limit = limit,
                   .memory = memory < MOST_CANDIDATE_BYTES ? memory : MOST_CANDIDATE_BYTES,
                   .candidates = mr_builder_new(schema),
                   .spare = mr_builder_new(schema)};
    return top;
}

static int compare_rows(const void *first, const void *second)
{
    const ranked_row *a = first;
    const ranked_row *b = second;
    int sign = mr_compare(a->key, b->key);
    return sign != 0 ? sign : (a->row > b->row) - (a->row < b->row);
}

static void add_candidates(top_k *top, const mr_batch *batch, const uint32_t *rows,
                           const mr_bytes *keys, size_t count)
{
    append_rows(top->candidates, batch, rows, count);
    top->count += count;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const mr_field *field = &batch->schema->fields[i];
        top->bytes += count * field_bytes(field);
        for (size_t j = 0; j < count && (field->type == MR_TEXT || field->type == MR_BYTES); j++) {
            top->bytes += mr_bytes_at(&batch->columns[i], rows[j]).size;
        }
    }
    for (size_t j = 0; j < count; j++) {
        top->bytes += keys[rows[j]].size + RANKING_BYTES_PER_ROW;
    }
}

static void keep_the_best(top_k *top)
{
    const mr_batch *batch = mr_builder_take(top->candidates);
    const mr_bytes *keys = mr_batch_keys(top->task, batch);
    uint32_t *rows = reserve_rows(top->task, &top->rows, top->limit);
    ranked_row *ranked = malloc(top->count * sizeof *ranked);
    top->count = top->bytes = 0;
    if (keys == NULL || rows == NULL || ranked == NULL) {
        mr_fail(top->task, "out of memory");
        free(ranked);
        return;
    }
    for (uint32_t row = 0; row < batch->rows; row++) {
        ranked[row] = (ranked_row){keys[row], row};
    }
    qsort(ranked, batch->rows, sizeof *ranked, compare_rows);
    for (size_t i = 0; i < top->limit; i++) {
        rows[i] = ranked[i].row;
    }
    mr_bytes worst = ranked[top->limit - 1].key;
    free(ranked);
    char *copy = job_buffer_reserve(top->task, &top->cutoff_memory, worst.size);
    if (copy != NULL) {
        top->cutoff = mr_bytes_of(memcpy(copy, worst.data, worst.size), worst.size);
    }
    mr_builder *taken = top->candidates;
    top->candidates = top->spare;
    top->spare = taken;
    add_candidates(top, batch, rows, keys, top->limit);
}

static void emit_candidates(top_k *top)
{
    if (top->count > top->limit) {
        keep_the_best(top);
    }
    mr_emit_batch(top->task, mr_builder_take(top->candidates));
    top->count = top->bytes = 0;
}

void top_k_add(top_k *top, const mr_batch *batch)
{
    const mr_bytes *keys = mr_batch_keys(top->task, batch);
    uint32_t *rows = reserve_rows(top->task, &top->rows, batch->rows);
    if (keys == NULL || rows == NULL || top->limit == 0) {
        return;
    }
    size_t count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        rows[count] = row;
        count += top->cutoff.data == NULL || mr_compare(keys[row], top->cutoff) < 0;
    }
    add_candidates(top, batch, rows, keys, count);
    if (top->bytes > top->memory) {
        emit_candidates(top);
    } else if (top->count / 2 >= top->limit + LEAST_SURPLUS) {
        keep_the_best(top);
    }
}

void top_k_end(top_k *top)
{
    if (top == NULL) {
        return;
    }
    if (!mr_should_stop(top->task)) {
        emit_candidates(top);
    }
    mr_builder_free(top->candidates);
    mr_builder_free(top->spare);
    free(top->rows.data);
    free(top->cutoff_memory.data);
    free(top);
}
