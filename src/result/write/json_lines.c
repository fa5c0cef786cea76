#include "result/write/json_lines.h"

enum {
    ROWS_PARSED = 1000 /* of later rows, only the brackets are looked at */
};

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static mr_bytes trim(mr_bytes text)
{
    for (; text.size > 0 && is_blank(text.data[0]); text.size--) {
        text.data++;
    }
    while (text.size > 0 && is_blank(text.data[text.size - 1])) {
        text.size--;
    }
    return text;
}

static bool is_bracketed(mr_bytes text)
{
    char last = text.data[text.size - 1];
    return (text.data[0] == '{' && last == '}') || (text.data[0] == '[' && last == ']');
}

static bool is_json(mr_bytes text)
{
    json_t *value = json_loadb(text.data, text.size,
                               JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool valid = value != NULL;
    json_decref(value);
    return valid;
}

bool json_lines_detect(merge *rows, bool input_is_jsonl, bool *found, failure *why)
{
    *found = true;
    uint64_t count = 0;
    for (record row; (*found || input_is_jsonl) && merge_next(rows, &row, why);) {
        if (row.value.data != NULL || memchr(row.key.data, '\n', row.key.size) != NULL) {
            *found = false;
            break;
        }
        mr_bytes line = trim(row.key);
        if (line.size == 0) {
            continue;
        }
        if (input_is_jsonl && is_bracketed(line)) {
            *found = true;
            break;
        }
        *found = *found && (input_is_jsonl || is_bracketed(line)) &&
                 (count++ >= ROWS_PARSED || is_json(line));
    }
    return !failure_is_set(why);
}
