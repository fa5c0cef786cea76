/* The records of a text, found in the simplest way. */
#ifndef TESTS_UNIT_INPUT_MODEL_H
#define TESTS_UNIT_INPUT_MODEL_H

#include "input/input.h"

/* One scan of the whole text, with no thought of splits or buffers. A '|' follows each record. */
static inline void model_records(mr_bytes text, const input_format *format, buffer *records)
{
    bool lines = format->delimiter.size == 0;
    mr_bytes end = format->delimiter;
    if (lines) {
        end = mr_string(memchr(text.data, '\n', text.size) != NULL ? "\n" : "\r");
    }
    buffer_clear(records);
    for (size_t start = 0, at = 0; start < text.size; at++) {
        bool ends = at + end.size <= text.size && memcmp(text.data + at, end.data, end.size) == 0;
        if (ends || at == text.size) {
            bool cr = lines && at > start && text.data[at - 1] == '\r';
            buffer_append(records, text.data + start, at - start - cr);
            buffer_append(records, "|", 1);
            start = at + end.size;
            at = start - 1;
        }
    }
}

#endif
