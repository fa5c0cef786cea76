/* Small tables and what they read as, at every split size. */
#ifndef TESTS_UNIT_INPUT_TABLE_CASES_H
#define TESTS_UNIT_INPUT_TABLE_CASES_H

#include "support.h"
#include "table_reading.h"

typedef struct table_case {
    const char *text;
    const char *expected; /* as read_table prints it; or "!" and a part of the message */
    const char *types;
    const char *wanted;
    table_options options;
} table_case;

static inline void check_reading(table_reading *reading, const char *expected)
{
    bool ok = read_table(reading, &cause);
    if (expected[0] == '!'
            ? ok || cause.status != MR_REFUSED || !strstr(cause.message, expected + 1)
            : !ok || strcmp(reading->printed.data, expected) != 0) {
        ck_abort_msg("at splits of %zu,\n%.*s\ngave\n%.900s\nand not\n%.900s", reading->split,
                     (int)min_u64(reading->text.size, 900), reading->text.data,
                     ok ? reading->printed.data : cause.message, expected);
    }
    failure_clear(&cause);
    buffer_free(&reading->printed);
}

static inline void check_case(const table_format *format, const table_case *one)
{
    table_reading reading = {format, one->options, mr_string(one->text), .wanted = one->wanted};
    assert_ok(one->types == NULL || table_types_parse(one->types, &reading.options.types, &cause));
    for (; reading.split <= reading.text.size; reading.split += 1 + reading.split / 4) {
        check_reading(&reading, one->expected);
    }
    free((void *)reading.options.types.fields);
}

/* A value that the probe cannot see: after the head, and before its first sample. */
static inline void bury(buffer *text, const char *head, const char *row, const char *rare)
{
    buffer_clear(text);
    buffer_printf(text, "%s", head);
    for (size_t i = 0; text->size < 500000; i++) {
        const char *next = i == 80000 / strlen(row) ? rare : row;
        buffer_append(text, next, strlen(next));
    }
    buffer_printf(text, "%s", "");
}

#endif
