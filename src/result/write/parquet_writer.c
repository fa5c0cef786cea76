#include "result/write/parquet_writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/new_file.h"
#include "base/quantity.h"
#include "base/utf8.h"
#include "parquet/parquet.h"
#include "record/batch.h"

enum {
    LEAST_MEMORY = 8 * MIB
};

typedef struct file_writer {
    format_writer writer;
    writer_settings settings;
    mr_field pair[2];
    mr_schema columns;
    new_file file;
    parquet_writer *output;
    uint64_t rows;
    uint64_t largest_row;
} file_writer;

static void abandon(format_writer *writer)
{
    file_writer *self = (file_writer *)writer;
    parquet_writer_close(self->output);
    self->output = NULL;
    new_file_abandon(&self->file);
}

static bool begin(format_writer *writer, const char *path, failure *why)
{
    file_writer *self = (file_writer *)writer;
    self->rows = self->largest_row = 0;
    return new_file_create(&self->file, path, NULL, why) &&
           (self->output =
                parquet_writer_open(self->file.fd, self->file.path, &self->columns,
                                    max_u64(self->settings.memory, LEAST_MEMORY), why)) != NULL;
}

/* Notes the largest row, at most. A table's text is known to be UTF-8, but a pair's is not. */
static bool check_rows(file_writer *self, const mr_batch *batch, failure *why)
{
    bool is_pair = !schema_is_table(&self->settings.schema);
    uint64_t row_size = 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const mr_field *field = &self->columns.fields[i];
        size_t largest = field_width(field);
        for (size_t row = 0; field_is_variable(field) && row < batch->rows; row++) {
            mr_bytes text = mr_bytes_at(&batch->columns[i], row);
            largest = max_u64(largest, text.size);
            if (is_pair && utf8_valid_prefix(text) < text.size) {
                return refuse(why,
                              "cannot write Parquet: a %s is not UTF-8; name the input's encoding "
                              "with --encoding, or write HDF5, which holds any bytes",
                              field->name);
            }
        }
        row_size += largest;
    }
    self->largest_row = max_u64(self->largest_row, row_size);
    return true;
}

static bool add_batch(format_writer *writer, const mr_batch *batch, failure *why)
{
    file_writer *self = (file_writer *)writer;
    self->rows += batch->rows;
    return check_rows(self, batch, why) && parquet_writer_add(self->output, batch, why);
}

static bool measure(const char *path, part_summary *summary, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot open %s", path);
    }
    checksum *sum = checksum_new(why);
    char block[32 * KIB];
    ssize_t got = 0;
    summary->bytes = 0;
    while (sum != NULL && (got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) > 0) {
        checksum_add(sum, block, (size_t)got);
        summary->bytes += (uint64_t)got;
    }
    bool ok = sum != NULL && (got == 0 || fail_errno(why, "cannot read %s", path));
    summary->checksum = ok ? checksum_value(sum) : 0;
    checksum_free(sum);
    close(fd);
    return ok;
}

static bool end(format_writer *writer, const provenance *origin, part_summary *summary,
                failure *why)
{
    (void)origin;
    file_writer *self = (file_writer *)writer;
    summary->rows = self->rows;
    summary->largest_row = self->largest_row;
    bool ok = parquet_writer_finish(self->output, why) &&
              (self->settings.kind != OUTPUT_FOLDER || measure(self->file.path, summary, why)) &&
              new_file_finish(&self->file, why);
    abandon(writer);
    return ok;
}

static void free_writer(format_writer *writer)
{
    abandon(writer);
    free(writer);
}

/* Other programs would show a pair's bytes as binary data. */
static mr_schema parquet_columns(const result_schema *schema, mr_field pair[2])
{
    mr_schema columns = writer_columns(schema, pair);
    for (size_t i = 0; !schema_is_table(schema) && i < columns.count; i++) {
        pair[i].type = pair[i].type == MR_BYTES ? MR_TEXT : pair[i].type;
    }
    return columns;
}

format_writer *parquet_format_writer_new(const writer_settings *settings, failure *why)
{
    file_writer *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->writer = (format_writer){begin, NULL, add_batch, end, abandon, free_writer};
    self->settings = *settings;
    self->columns = parquet_columns(&settings->schema, self->pair);
    return &self->writer;
}
