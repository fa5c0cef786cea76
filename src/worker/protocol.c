#include "worker/protocol.h"

#include "base/array.h"

buffer message_encode(const message *sent)
{
    const uint64_t numbers[] = {sent->pass,  sent->sequence, sent->segment,
                                sent->task,  sent->attempt,  sent->wave,
                                sent->flags, sent->bytes,    sent->micros};
    buffer wire = cluster_encode(
        (cluster_message){.kind = sent->kind, .number = sent->status, .text = sent->text});
    buffer_reserve(&wire, message_room(sent));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        buffer_put_u64(&wire, numbers[i]);
    }
    buffer_put_bytes(&wire, sent->body);
    buffer_put_bytes(&wire, sent->extra);
    buffer_put_bytes(&wire, sent->cached);
    return wire;
}

bool message_decode(const cluster_message *header, message *received, failure *why)
{
    cursor in = cursor_over(header->body);
    received->kind = (message_kind)header->kind;
    received->status = (uint32_t)header->number;
    received->text = header->text;
    received->pass = cursor_u32(&in);
    received->sequence = cursor_u32(&in);
    received->segment = cursor_u32(&in);
    received->task = cursor_u32(&in);
    received->attempt = cursor_u32(&in);
    received->wave = cursor_u32(&in);
    received->flags = cursor_u32(&in);
    received->bytes = cursor_u64(&in);
    received->micros = cursor_u64(&in);
    received->body = cursor_bytes(&in);
    received->extra = cursor_bytes(&in);
    received->cached = cursor_bytes(&in);
    return cursor_check(&in, "a message between ranks", why);
}

void pass_plan_encode(const pass_plan *plan, buffer *out)
{
    buffer_put_u64(out, plan->stage);
    buffer_put_u64(out, plan->maker);
    buffer_put_u64(out, plan->round);
    buffer_put_u64(out, plan->output_id);
    buffer_put_bytes(out, plan->outputs);
    buffer_put_bytes(out, plan->globals);
    buffer_put_u64(out, plan->splits);
    buffer_put_u64(out, plan->partitions);
    buffer_put_u64(out, plan->bytes_per_rank);
    buffer_put_u64(out, plan->master_tables);
    buffer_put_u64(out, plan->worker_tables);
    buffer_put_u64(out, plan->only_samples);
    buffer_put_u64(out, plan->prescan);
    buffer_put_bytes(out, plan->boundaries);
    buffer_put_string(out, plan->checkpoint_folder);
    buffer_put_u64(out, plan->saves_tasks);
    buffer_put_u64(out, plan->generation);
    buffer_put_u64(out, plan->plan_id);
}

bool pass_plan_decode(mr_bytes encoded, pass_plan *plan, failure *why)
{
    cursor in = cursor_over(encoded);
    plan->stage = cursor_u32(&in);
    plan->maker = cursor_u32(&in);
    plan->round = cursor_u64(&in);
    plan->output_id = cursor_u64(&in);
    plan->outputs = cursor_bytes(&in);
    plan->globals = cursor_bytes(&in);
    plan->splits = cursor_u32(&in);
    plan->partitions = cursor_u32(&in);
    plan->bytes_per_rank = cursor_u64(&in);
    plan->master_tables = cursor_u64(&in);
    plan->worker_tables = cursor_u64(&in);
    plan->only_samples = cursor_u32(&in) != 0;
    plan->prescan = (prescan_kind)cursor_u32(&in);
    plan->boundaries = cursor_bytes(&in);
    plan->checkpoint_folder = cursor_string(&in);
    plan->saves_tasks = cursor_u32(&in) != 0;
    plan->generation = cursor_u64(&in);
    plan->plan_id = cursor_u64(&in);
    return cursor_check(&in, "the plan of a pass", why);
}
