#include "sort/csv_check.h"

#include <millrace/task.h>

static bool depends_on_field(const sort_key *keys, size_t count, size_t field)
{
    for (size_t i = 0; i < count; i++) {
        if (field < keys[i].start.field || field <= keys[i].end.field) {
            return true;
        }
    }
    return false;
}

void sort_check_csv_line(mr_task *task, const sort_key *keys, size_t key_count, char separator,
                         mr_bytes line)
{
    enum {
        MOST_SHOWN = 60
    };
    size_t field = 1;
    size_t start = 0;
    bool in_quotes = false;
    for (size_t at = 0; at < line.size; at++) {
        if (line.data[at] == '"' && line.data[start] == '"') {
            in_quotes = !in_quotes;
        } else if (line.data[at] == separator && !in_quotes) {
            field++;
            start = at + 1;
        } else if (line.data[at] == separator && depends_on_field(keys, key_count, field)) {
            break;
        }
    }
    if (in_quotes) {
        size_t shown = line.size - start < MOST_SHOWN ? line.size - start : MOST_SHOWN;
        mr_refuse(task,
                  "%s has a quoted field that -t and -k would split, at %.*s; sort a table with "
                  "--by COLUMNS instead",
                  mr_path(task), (int)shown, line.data + start);
    }
}
