/* write_result KEY_TYPE VALUE_TYPE ORDER [OUTPUT OPTION]...
 *
 * Commits the rows on standard input as a result, so that tests can choose every row and part.
 * Rows are JSON Lines as Millrace writes them, and an empty line ends each part. */
#include <signal.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "result/commit/commit.h"
#include "result/json_row.h"

enum {
    MOST_PARTS = 4096
};

static const provenance origin = {.job = "write_result"};

static bool write_parts(const staging_dir *space, const part_request *request, finished_part *parts,
                        uint32_t *count, failure *why)
{
    part_writer *writer = part_writer_new(request, why);
    char *line = NULL;
    size_t capacity = 0;
    bool ok = writer != NULL;
    for (ssize_t size;
         ok && *count < MOST_PARTS && (size = getline(&line, &capacity, stdin)) > 0;) {
        finished_part *part = &parts[*count];
        if (part->path == NULL) {
            part->path = string_format(why, "%s/%u", staging_dir_path(space), *count);
            ok = part->path != NULL && part_writer_begin(writer, part->path, why);
        }
        uint64_t numbers[2];
        record row;
        if (size == 1) {
            ok = ok && part_writer_end(writer, &origin, &part->summary, why);
            ++*count;
        } else if (json_parse_row(line, (size_t)size - 1, &request->schema, numbers, &row)) {
            ok = ok && part_writer_add(writer, row.key, row.value, why);
        } else {
            ok = refuse(why, "a row is malformed");
        }
    }
    free(line);
    part_writer_free(writer);
    return ok;
}

static bool parse_schema(const string_list *words, result_schema *schema, failure *why)
{
    for (int i = 0; words->count == 3 && order_names[i] != NULL; i++) {
        if (strcmp(words->items[2], order_names[i]) == 0 &&
            type_parse(words->items[0], &schema->key) &&
            type_parse(words->items[1], &schema->value)) {
            schema->order = (result_order)i;
            return true;
        }
    }
    return refuse(why, "name two types and an order");
}

static bool commit(const part_request *request, failure *why)
{
    static finished_part parts[MOST_PARTS];
    commit_request whole = {.schema = request->schema,
                            .origin = &origin,
                            .parts = parts,
                            .memory = 32 * MIB,
                            .notes = note_sink_saying()};
    staging_dir *space = staging_dir_open(request->output, ".", why);
    bool ok = space != NULL && write_parts(space, request, parts, &whole.part_count, why) &&
              staging_dir_commit(space, &whole, why);
    staging_dir_close(space);
    for (size_t i = 0; i < MOST_PARTS; i++) {
        free(parts[i].path);
    }
    return ok;
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN);
    failure why = {0};
    options given = {0};
    output_spec output;
    part_request request = {.output = &output};
    if (!(output_declare_options(&given, &why) && options_parse(&given, argc - 1, argv + 1, &why) &&
          output_from_options(&given, &output, &why) &&
          parse_schema(&given.operands, &request.schema, &why) && commit(&request, &why))) {
        say("%s", why.message);
    }
    options_free(&given);
    return (int)why.status;
}
