#include "graph/numbering.h"

#include "graph/chunk.h"
#include "graph/links.h"

enum {
    NAMES_AT_ONCE = 256
};

/* A partition fills its own blocks in turn, so it needs no count from the others. */
typedef struct numbering {
    name_table bucket;
    uint64_t named;  /* by this partition */
    uint64_t before; /* of those, in earlier buckets */
    graph_row names; /* of the current block */
    graph_row reply; /* to a chunk: pairs of its number and the graph's */
} numbering;

static void send_names(mr_task *task)
{
    chunk_begin(task);
    chunk_writer *chunk = mr_local(task);
    if (chunk != NULL) {
        chunk->part = PART_LINKED;
    }
    const graph_state *state = mr_state(task);
    for (mr_bytes key, value;
         mr_next_cached(task, state->read, &key, &value) && graph_kind_of(key) == KIND_BUCKET;) {
        mr_emit(task, key, value);
    }
}

static uint64_t number_of(const mr_task *task, uint64_t index)
{
    uint64_t block = index / MR_DENSE_BLOCK * mr_partition_count(task) + mr_task_number(task);
    return block * MR_DENSE_BLOCK + index % MR_DENSE_BLOCK;
}

static void emit_names(mr_task *task, numbering *self, bool ends_block)
{
    uint64_t last = number_of(task, self->named - 1);
    uint32_t block = (uint32_t)(last / MR_DENSE_BLOCK);
    uint32_t size = (uint32_t)(last % MR_DENSE_BLOCK) + 1;
    graph_row_emit(task, graph_key(KIND_NAMES, block, 0), &self->names);
    if (last >= UINT32_MAX) {
        mr_refuse(task, "the graph has too many nodes: their numbers must fit in 32 bits");
    } else if (ends_block) {
        graph_emit(task, graph_key(KIND_TILE, block, PART_BLOCK), &size, sizeof size);
        mr_add_global(task, GRAPH_NODES, MR_SUM, size);
        mr_add_global(task, GRAPH_NUMBER_LIMIT, MR_MAX, (double)last + 1);
        mr_count(task, "nodes", size);
    }
}

static void add_node(mr_task *task, numbering *self, mr_bytes name)
{
    graph_row_add_name(task, &self->names, name);
    bool ends_block = ++self->named % MR_DENSE_BLOCK == 0;
    if (ends_block || self->names.size >= GRAPH_ROW_SIZE) {
        emit_names(task, self, ends_block);
    }
}

static void number_some(mr_task *task, numbering *self, mr_bytes *list)
{
    name_key keys[NAMES_AT_ONCE];
    uint32_t in_bucket[NAMES_AT_ONCE];
    uint32_t pairs[NAMES_AT_ONCE][2];
    size_t count = 0;
    for (; count < NAMES_AT_ONCE && list->size > 0; count++) {
        pairs[count][0] = u32_at(list->data, 0);
        *list = mr_bytes_of(list->data + sizeof(uint32_t), list->size - sizeof(uint32_t));
        keys[count] = name_key_of(graph_take_name(list));
    }
    if (!name_table_number(task, &self->bucket, keys, count, in_bucket)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (self->before + in_bucket[i] == self->named) {
            add_node(task, self, mr_bytes_of(keys[i].data, keys[i].size));
        }
        pairs[i][1] = (uint32_t)number_of(task, self->before + in_bucket[i]);
    }
    graph_row_add(task, &self->reply, pairs, count * sizeof *pairs);
}

static void pass_values_on(mr_task *task, mr_bytes key, mr_values *values)
{
    for (mr_bytes value; mr_next_value(values, &value);) {
        mr_emit(task, key, value);
    }
}

static void number_bucket(mr_task *task, mr_bytes key, mr_values *values)
{
    numbering *self = mr_local(task);
    if (graph_kind_of(key) != KIND_BUCKET) {
        pass_values_on(task, key, values);
        return;
    }
    name_table_clear(&self->bucket);
    self->before = self->named;
    for (mr_bytes row; !mr_should_stop(task) && mr_next_value(values, &row);) {
        mr_bytes list = mr_bytes_of(row.data + sizeof(int64_t), row.size - sizeof(int64_t));
        while (list.size > 0) {
            number_some(task, self, &list);
        }
        graph_row_emit(task, mr_as_int(row), &self->reply);
        if (name_table_size(&self->bucket, 0) > 2 * mr_size_limit(task)) {
            mr_refuse(task, "the names of this graph's nodes need a larger --memory");
        }
    }
}

static void begin_numbering(mr_task *task)
{
    numbering *self = graph_new_local(task, sizeof *self);
    if (self != NULL) {
        self->bucket.seed = UINT64_C(0x2545f4914f6cdd1d); /* under the chunks', hashes are alike */
    }
    /* Ranks may differ in memory, but must agree on the size of tiles. */
    mr_add_global(task, GRAPH_SIZE_LIMIT, MR_MIN, (double)mr_size_limit(task));
}

static void end_numbering(mr_task *task)
{
    numbering *self = mr_local(task);
    if (self != NULL) {
        if (self->named % MR_DENSE_BLOCK != 0) {
            emit_names(task, self, true);
        }
        name_table_free(&self->bucket);
        free(self->names.memory.data);
        free(self->reply.memory.data);
        free(self);
    }
}

static void collect_numbers(mr_task *task, mr_bytes key, mr_values *values)
{
    if (graph_kind_of(key) != KIND_CHUNK || (graph_part_of(key) & PART_EDGES) != 0) {
        pass_values_on(task, key, values);
        return;
    }
    job_buffer *numbers = &((graph_state *)mr_state(task))->row;
    size_t count = 0;
    for (mr_bytes pairs; mr_next_value(values, &pairs); count += pairs.size / 8) {
        for (size_t i = 0; i < pairs.size / 8; i++) {
            size_t place = u32_at(pairs.data, 2 * i) * sizeof(uint32_t);
            if (job_buffer_reserve(task, numbers, place + sizeof(uint32_t)) == NULL) {
                return;
            }
            memcpy(numbers->data + place, pairs.data + 8 * i + 4, sizeof(uint32_t));
        }
    }
    mr_emit(task, key, mr_bytes_of(numbers->data, count * sizeof(uint32_t)));
}

void numbering_add_stages(mr_job *job)
{
    mr_job *names = graph_add_stage(job, "names", links_map_edge, number_bucket);
    mr_job_use_cache(names, job);
    mr_job_set_hooks(names, MR_MAP, send_names, chunk_end);
    mr_job_set_hooks(names, MR_REDUCE, begin_numbering, end_numbering);
    graph_add_stage(job, "numbers", mr_emit, collect_numbers);
}
