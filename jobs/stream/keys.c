/* With sort keys, the engine's key is their encoding and then the partition's hash, and its value
 * is the whole line and then the size of the line's key. Otherwise pairs are shuffled as they are.
 */
#include "stream/keys.h"

#include <xxhash.h>

#include "sort/scan.h"

static const sort_key AS_TEXT = {.start = {1, 1, false}};

static uint32_t java_hash(uint32_t hash, mr_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        uint32_t byte = (uint8_t)bytes.data[i];
        hash = 31 * hash + (byte < 128 ? byte : byte - 256); /* Java's bytes are signed */
    }
    return hash;
}

static mr_bytes find_key(const stream_key_list *list, size_t index, mr_bytes text)
{
    return sort_key_find(&list->items[index], (uint8_t)list->separator, text);
}

static uint32_t hadoop_hash(const stream_plan *plan, mr_bytes key)
{
    const stream_key_list *fields = &plan->partition_keys;
    uint32_t hash = fields->count == 0 ? java_hash(1, key) : 0; /* of a Text */
    for (size_t i = 0; i < fields->count; i++) {
        hash = java_hash(hash, find_key(fields, i, key));
    }
    return hash & INT32_MAX;
}

static uint32_t native_hash(const stream_plan *plan, mr_bytes key)
{
    mr_bytes part = plan->partition_keys.count > 0 ? find_key(&plan->partition_keys, 0, key) : key;
    return (uint32_t)XXH3_64bits(part.data, part.size);
}

static uint32_t hash_of(const stream_plan *plan, mr_bytes key)
{
    return plan->is_hadoop ? hadoop_hash(plan, key) : native_hash(plan, key);
}

uint32_t stream_partition(void *state, mr_bytes key, uint32_t partitions)
{
    return hash_of(state, key) % partitions;
}

static uint32_t last_number(mr_bytes bytes)
{
    uint32_t number;
    memcpy(&number, bytes.data + bytes.size - sizeof number, sizeof number);
    return number;
}

static uint32_t partition_by_suffix(void *state, mr_bytes key, uint32_t partitions)
{
    (void)state;
    return last_number(key) % partitions;
}

static char *encode_sort_keys(const stream_key_list *list, mr_bytes text, char *out)
{
    for (size_t i = 0; i < list->count; i++) {
        mr_bytes found = find_key(list, i, text);
        if (list->is_hadoop) {
            *out++ = (char)((found.data < text.data + text.size) != list->items[i].reverse);
            /* Unlike sort, Hadoop finds no number after a blank. */
            if (list->items[i].ordering == SORT_NUMERIC && found.size > 0 &&
                is_blank(*found.data)) {
                found.size = 0;
            }
        }
        out = sort_key_encode(&list->items[i], found, false, out);
    }
    return out;
}

static void emit_encoded(mr_task *task, mr_bytes key, mr_bytes line)
{
    stream_plan *plan = mr_state(task);
    const stream_key_list *list = &plan->sort_keys;
    mr_bytes text = list->is_hadoop || plan->builtin != BUILTIN_NONE ? key : line;
    size_t room = sort_key_room(&AS_TEXT, key.size) + sizeof(uint32_t);
    for (size_t i = 0; i < list->count; i++) {
        room += 1 + sort_key_room(&list->items[i], find_key(list, i, text).size);
    }
    pair_space space;
    if (pair_space_take(task, &space, room) == NULL) {
        return;
    }
    char *end = encode_sort_keys(list, text, space.data);
    uint32_t hash = hash_of(plan, key);
    /* Hadoop's ties stay in input order, so nothing may follow that differs within a partition. */
    if (list->is_hadoop) {
        hash %= plan->reducers;
    } else {
        end = sort_key_encode(&AS_TEXT, key, false, end);
    }
    end = mempcpy(end, &hash, sizeof hash);
    mr_emit(task, mr_bytes_of(space.data, (size_t)(end - space.data)),
            mr_bytes_of(line.data, line.size + sizeof(uint32_t)));
    pair_space_release(&space);
}

static void emit_by_sort_keys(mr_task *task, mr_bytes key, mr_bytes value)
{
    uint32_t key_size = (uint32_t)key.size;
    pair_space line;
    if (pair_space_take(task, &line, key.size + 1 + value.size + sizeof key_size) == NULL) {
        return;
    }
    char *end = put_bytes(line.data, key);
    if (value.data != NULL) {
        *end++ = '\t';
        end = put_bytes(end, value);
    }
    memcpy(end, &key_size, sizeof key_size);
    emit_encoded(task, key, mr_bytes_of(line.data, (size_t)(end - line.data)));
    pair_space_release(&line);
}

void stream_keys_restore(const stream_plan *plan, mr_bytes *key, mr_bytes *value)
{
    if (plan->sort_keys.count > 0) {
        *key = mr_bytes_of(value->data, last_number(*value));
        size_t rest = value->size - sizeof(uint32_t) - key->size;
        *value = rest > 0 ? mr_bytes_of(key->data + key->size + 1, rest - 1) : mr_no_value();
    }
}

mr_row_fn *stream_keys_set_up(mr_job *job, const stream_plan *plan)
{
    if (plan->sort_keys.count > 0) {
        mr_job_set_partitioner(job, partition_by_suffix);
        mr_job_keep_part_order(job);
        return emit_by_sort_keys;
    }
    if (plan->is_hadoop || plan->partition_keys.count > 0) {
        mr_job_set_partitioner(job, stream_partition);
    }
    return mr_emit;
}

/* Hadoop writes the separator even before an empty value. */
void stream_emit_row(mr_task *task, mr_bytes key, mr_bytes value)
{
    const stream_plan *plan = mr_state(task);
    if (!plan->is_hadoop) {
        mr_emit(task, key, value);
        return;
    }
    pair_space line;
    size_t size = key.size + plan->result_separator.size + value.size;
    if (pair_space_take(task, &line, size) != NULL) {
        put_bytes(put_bytes(put_bytes(line.data, key), plan->result_separator), value);
        line_split(&TAB_SEPARATED, mr_bytes_of(line.data, size), &key, &value);
        mr_emit(task, key, value);
        pair_space_release(&line);
    }
}
