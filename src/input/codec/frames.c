#include "input/codec/frames.h"

#include <inttypes.h>

#include "input/codec/signature.h"

static bool begin_frame(frame_reader *reader, failure *why)
{
    codec_input *input = reader->input;
    if (codec_detect("", input->pending) != reader->format) {
        return refuse(why, "other data follows at byte %" PRIu64,
                      input->offset - input->pending.size);
    }
    reader->in_frame = true;
    reader->frame_has_data = false;
    return reader->begin(reader, why);
}

static bool decode(frame_reader *reader, unpack_step *step, failure *why)
{
    codec_input *input = reader->input;
    size_t room = step->room;
    step->in = input->pending;
    if (!reader->step(reader, step, why)) {
        return false;
    }
    if (!step->frame_ended && step->room == room && step->in.size == input->pending.size) {
        return refuse(why, "it is truncated");
    }
    input->pending = step->in;
    reader->in_frame = !step->frame_ended;
    reader->frame_has_data |= step->room < room;
    return true;
}

bool frames_read(void *decoder, char *data, size_t size, size_t *got, failure *why)
{
    frame_reader *reader = decoder;
    codec_input *input = reader->input;
    unpack_step step = {.out = data, .room = size};
    bool ok = true;
    while (ok && step.room > 0 && (ok = input->fill(input, why))) {
        if (reader->in_frame) {
            ok = decode(reader, &step, why);
        } else if (input->pending.size == 0) {
            break;
        } else if (is_padding(input->pending.data[0])) {
            input->pending = bytes_after(input->pending, 1);
        } else {
            ok = begin_frame(reader, why);
        }
    }
    *got = size - step.room;
    return ok;
}
