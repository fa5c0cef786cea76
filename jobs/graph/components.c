/* Connected components. Each node has a label, which is the number of a node in its component and
 * only ever falls. In a round, a node takes the least of its neighbours' labels (connect), hands a
 * label that it has just got to the node that it named before (hook), and takes that node's own
 * label (shortcut). The last two make the rounds grow with the logarithm of a path's length.
 *
 * A row of `connect` is a block of nodes: their labels, then those of the round before. */
#include "graph/code_list.h"
#include "graph/tiles.h"
#include "jobs.h"

#define CHANGED "labels changed"

enum {
    LABELS_AT_ONCE = 1024,
    QUESTIONS_AT_ONCE = 64 * 1024
};

typedef struct components {
    graph_state graph;
    mr_job *connect;
    mr_bytes least;                      /* the name of the component that reduce is at */
    uint32_t labels[2 * MR_DENSE_BLOCK]; /* for any one callback */
} components;

typedef struct label_batch {
    int64_t nodes[LABELS_AT_ONCE];
    int64_t labels[LABELS_AT_ONCE];
    size_t count;
} label_batch;

static inline void offer(mr_task *task, label_batch *batch, uint32_t node, uint32_t label,
                         bool is_wanted)
{
    batch->nodes[batch->count] = node;
    batch->labels[batch->count] = label;
    batch->count += is_wanted;
    if (batch->count == LABELS_AT_ONCE) {
        mr_emit_dense(task, batch->nodes, batch->labels, LABELS_AT_ONCE);
        batch->count = 0;
    }
}

/* Only new labels are sent. They all are in the first round that has any. */
static void send_labels(mr_task *task)
{
    label_batch batch = {.count = 0};
    bool all_are_new = mr_round(task) == 1;
    const components *job = mr_state(task);
    for (mr_bytes key, row; mr_next_cached(task, job->connect, &key, &row);) {
        size_t count = row.size / (2 * sizeof(uint32_t));
        const char *before = row.data + row.size / 2;
        offer(task, &batch, (uint32_t)mr_as_int(key), u32_at(row.data, 0), true);
        for (size_t i = 0; i < count; i++) {
            uint32_t label = u32_at(row.data, i);
            offer(task, &batch, u32_at(before, i), label, label != u32_at(before, i));
        }
        for (graph_tile tile; tiles_next(task, &tile);) {
            for (size_t i = 0; i < tile.count; i++) {
                uint32_t edge = u32_at(tile.edges, i);
                uint32_t label = u32_at(row.data, tile_source(edge));
                offer(task, &batch, tile_target(&tile, edge), label,
                      all_are_new | (label != u32_at(before, tile_source(edge))));
            }
        }
    }
    mr_emit_dense(task, batch.nodes, batch.labels, batch.count);
}

/* An answer is a label above a node's number. */
static void send_answers(mr_task *task, mr_bytes key, mr_bytes answers)
{
    if (mr_round(task) == 0) {
        tiles_announce_block(task, key);
        return;
    }
    label_batch batch;
    batch.count = 0;
    for (size_t at = 0; at < answers.size; at += sizeof(uint64_t)) {
        uint64_t answer = (uint64_t)mr_as_int(mr_bytes_of(answers.data + at, sizeof answer));
        offer(task, &batch, (uint32_t)answer, (uint32_t)(answer >> 32), true);
    }
    mr_emit_dense(task, batch.nodes, batch.labels, batch.count);
}

static void lower_labels(mr_task *task, int64_t first_node, const void *totals)
{
    components *job = mr_state(task);
    const int64_t *offers = totals;
    uint32_t *row = job->labels;
    mr_bytes key = mr_bytes_of(&first_node, sizeof first_node);
    mr_bytes before;
    size_t count = 0;
    bool changed = mr_round(task) == 0;
    if (mr_find_cached(task, job->connect, key, &before)) {
        count = before.size / (2 * sizeof *row);
        for (size_t i = 0; i < count; i++) {
            uint32_t old = row[count + i] = u32_at(before.data, i);
            row[i] = offers[i] < old ? (uint32_t)offers[i] : old;
            changed |= row[i] != old;
        }
    } else {
        count =
            tiles_out_weights(task, (uint32_t)(first_node / MR_DENSE_BLOCK)).size / sizeof(double);
        for (size_t i = 0; i < count; i++) {
            row[i] = row[count + i] = (uint32_t)((size_t)first_node + i);
        }
    }
    mr_add_global(task, CHANGED, MR_MAX, changed);
    mr_emit(task, key, mr_bytes_of(row, 2 * count * sizeof *row));
}

/* A question is a label above a node's number, and goes to the label's block. */
static void send_questions(mr_task *task, code_list *questions)
{
    unsigned block_bit = 32 + SOURCE_BITS;
    code_list_sort(questions, block_bit,
                   32 + bits_below((uint64_t)mr_global(task, GRAPH_NUMBER_LIMIT, 0)));
    for (size_t start = 0, end; start < questions->count; start = end) {
        end = code_list_run_end(questions, start, block_bit);
        graph_emit(task, graph_key(KIND_TILE, (uint32_t)(questions->codes[start] >> block_bit), 0),
                   questions->codes + start, (end - start) * sizeof *questions->codes);
    }
    questions->count = 0;
}

static void begin_asking(mr_task *task)
{
    graph_new_local(task, sizeof(code_list));
}

static void ask_for_labels(mr_task *task, mr_bytes first_node, mr_bytes row)
{
    code_list *questions = mr_local(task);
    size_t count = row.size / (2 * sizeof(uint32_t));
    if (mr_global(task, CHANGED, 0) == 0 || !code_list_reserve(task, questions, count)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t node = (uint64_t)mr_as_int(first_node) + i;
        uint64_t label = u32_at(row.data, i);
        questions->codes[questions->count] = label << 32 | node;
        questions->count += label != node;
    }
    if (questions->count >= QUESTIONS_AT_ONCE) {
        send_questions(task, questions);
    }
}

static void end_asking(mr_task *task)
{
    code_list *questions = mr_local(task);
    if (questions != NULL) {
        send_questions(task, questions);
        code_list_free(questions);
        free(questions);
    }
}

static void answer_questions(mr_task *task, mr_bytes key, mr_values *values)
{
    components *job = mr_state(task);
    int64_t first_node = (int64_t)graph_owner_of(key) * MR_DENSE_BLOCK;
    mr_bytes labels;
    if (!mr_find_cached(task, job->connect, mr_bytes_of(&first_node, sizeof first_node), &labels)) {
        return;
    }
    for (mr_bytes asked; mr_next_value(values, &asked);) {
        uint64_t *answers =
            (uint64_t *)(void *)job_buffer_reserve(task, &job->graph.row, asked.size);
        size_t count = 0;
        for (size_t at = 0; answers != NULL && at < asked.size; at += sizeof *answers) {
            uint64_t question = (uint64_t)mr_as_int(mr_bytes_of(asked.data + at, sizeof question));
            uint64_t label = u32_at(labels.data, (question >> 32) % MR_DENSE_BLOCK);
            answers[count] = label << 32 | (uint32_t)question;
            count += answers[count] != question;
        }
        if (count > 0) {
            mr_emit(task, key, mr_bytes_of(answers, count * sizeof *answers));
        }
    }
}

static bool labels_changed(mr_task *task)
{
    return mr_global(task, CHANGED, 0) != 0;
}

/* Each run of nodes with one label sends its least name, and behind that all its names. */
static void send_names(mr_task *task, mr_bytes first_node, mr_bytes labels)
{
    uint32_t block = (uint32_t)(mr_as_int(first_node) / MR_DENSE_BLOCK);
    size_t node = 0;
    for (mr_bytes names; tiles_next_names(task, block, &names);) {
        while (names.size > 0) {
            const char *start = names.data;
            uint32_t label = u32_at(labels.data, node++);
            mr_bytes least = graph_take_name(&names);
            for (; names.size > 0 && u32_at(labels.data, node) == label; node++) {
                mr_bytes name = graph_take_name(&names);
                least = mr_compare(name, least) < 0 ? name : least;
            }
            graph_emit(task, 2 * (int64_t)label, least.data, least.size);
            graph_emit(task, 2 * (int64_t)label + 1, start, (size_t)(names.data - start));
        }
    }
}

static uint32_t partition_of_label(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state;
    return (uint32_t)(((uint64_t)mr_as_int(key) / 2 * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
                      partitions);
}

static void name_component(mr_task *task, mr_bytes key, mr_values *values)
{
    mr_bytes *least = &((components *)mr_state(task))->least;
    if (mr_as_int(key) % 2 == 1) {
        for (mr_bytes names; mr_next_value(values, &names);) {
            mr_emit(task, *least, names);
        }
        return;
    }
    *least = mr_no_value();
    for (mr_bytes name; mr_next_value(values, &name);) {
        if (least->data == NULL || mr_compare(name, *least) < 0) {
            *least = graph_keep(task, name);
        }
    }
    mr_count(task, "components", 1);
}

static void emit_members(mr_task *task, mr_bytes least, mr_bytes names)
{
    int64_t numbers[2];
    mr_bytes value = graph_result_name(task, least, &numbers[0]);
    while (names.size > 0) {
        mr_emit(task, graph_result_name(task, graph_take_name(&names), &numbers[1]), value);
    }
}

static void setup(mr_job *job)
{
    components *self = (components *)graph_set_up(job, sizeof *self, true);
    if (self == NULL) {
        return;
    }
    mr_job *connect = self->connect = mr_job_add_stage(job, "connect");
    mr_job_use_cache(connect, self->graph.edges);
    mr_job_use_cache(connect, connect);
    mr_job_set_hooks(connect, MR_MAP, send_labels, NULL);
    mr_job_set_row_map(connect, send_answers);
    mr_job_set_dense_aggregate(connect, MR_MIN);
    mr_job_set_dense_reduce(connect, lower_labels);
    mr_job_set_result_types(connect, MR_INT64, MR_BYTES);

    mr_job *shortcut = graph_add_stage(job, "shortcut", ask_for_labels, answer_questions);
    mr_job_use_cache(shortcut, connect);
    mr_job_set_hooks(shortcut, MR_MAP, begin_asking, end_asking);
    mr_job_set_loop(connect, shortcut, labels_changed);

    mr_job *least = graph_add_stage(job, "least names", send_names, name_component);
    mr_job_map_cache(least, connect);
    mr_job_use_cache(least, self->graph.edges);
    mr_job_set_partitioner(least, partition_of_label);
    mr_job_set_result_types(least, MR_BYTES, MR_BYTES);

    mr_job *result = mr_job_add_stage(job, "members");
    mr_job_set_row_map(result, emit_members);
    mr_job_set_types(result, graph_result_type(&self->graph), graph_result_type(&self->graph));
}

mr_job *components_job(void)
{
    mr_job *job = mr_job_new("components");
    mr_job_set_help(job,
                    "Give each node the smallest name in its connected component: from an edge"
                    " list, a table, a Matrix Market file or a crawl.",
                    "millrace components --ranks 4 edges.txt -o components.h5");
    graph_add_options(job);
    mr_job_set_setup(job, setup);
    return job;
}
