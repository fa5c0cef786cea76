/* Saying why a column has its type. */
#include <inttypes.h>
#include <unistd.h>

#include "input/input_file.h"
#include "input/table_input.h"

static bool read_next(void *context, char *into, size_t size, size_t *got, failure *why)
{
    ssize_t count = read(*(int *)context, into, size);
    *got = count > 0 ? (size_t)count : 0;
    return count >= 0 || fail_errno(why, "cannot read");
}

/* 0 if this rank cannot tell. */
static uint64_t find_line(const witness *first)
{
    struct stat status;
    int fd = input_file_open(first->path, &status, &(failure){0});
    if (fd < 0) {
        return 0;
    }
    table_source source = {.path = first->path, .context = &fd, .read = read_next};
    uint64_t line = table_source_line(&source, first->offset);
    close(fd);
    return line;
}

char *table_column_origin(const table_input *input, const input_table *table, size_t column,
                          failure *why)
{
    const mr_field *field = &table->read.fields[table->sources[column]];
    const column_evidence *seen = table_evidence_find(&table->evidence, field->name);
    if (table_declared_field(&table->options, field->name) != NULL) {
        return string_copy("--types says so", why);
    }
    if (seen->declared.path != NULL && seen->declared.field.type == field->type) {
        return string_format(why, "%s stores it so", seen->declared.path);
    }
    const witness *first = column_witness(seen);
    if (first == NULL) {
        first = &seen->first[field->type == MR_BOOL ? VALUE_BOOL : VALUE_INTEGER];
    }
    if (first->path == NULL) {
        return string_copy(input->is_guess ? "its first rows have no values" : "", why);
    }
    /* That takes a pass over the file, and nobody sees the refusal of a guess. */
    uint64_t line =
        first->line == 0 && input->finds_lines && !input->is_guess ? find_line(first) : first->line;
    return string_format(why, "%s, %s %" PRIu64 ", has \"%s\"", first->path,
                         line > 0 ? "line" : "byte", line > 0 ? line : first->offset, first->value);
}
