/* Any bytes, as a file, give the same records or a refusal at every split size, and plain text
 * gives those of the model. The first bytes choose the options. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../unit/input/model.h"
#include "base/array.h"
#include "base/file.h"
#include "input/format.h"
#include "input/text/encoding.h"

enum {
    OPTION_BYTES = 8,
    MOST_RECORD_BYTES = 1 << 20
};

typedef struct collection {
    const input_format *format;
    buffer records;
} collection;

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

static bool collect(void *context, const input_block *block)
{
    collection *into = context;
    size_t start = into->records.size;
    buffer_append(&into->records, block->bytes.data, block->bytes.size);
    if (block->shape == MR_ONE_RECORD) {
        require(block->bytes.size <= into->format->size_limit);
        buffer_append(&into->records, "|", 1);
    } else if (block->shape == MR_FIXED_RECORDS) {
        require(block->bytes.size % into->format->record_size == 0);
    } else {
        require(block->bytes.data[block->bytes.size - 1] == '\n');
        for (char *next = into->records.data + start; start++ < into->records.size; next++) {
            *next = (char)(*next == '\n' ? '|' : *next);
        }
    }
    return into->records.size < MOST_RECORD_BYTES;
}

static bool read_all(const input_list *files, uint64_t split_size, bool single_records,
                     collection *into)
{
    failure why = {0};
    note_sink notes = NO_NOTES;
    split_plan *plan = split_plan_make(files, into->format, split_size, notes, &why);
    split_reader *reader = split_reader_new(into->format, &why);
    require(plan != NULL && reader != NULL);
    buffer split = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < split_plan_count(plan); i++) {
        buffer_clear(&split);
        split_plan_encode(plan, i, &split);
        split_request request = {.split = buffer_bytes(&split),
                                 .single_records = single_records,
                                 .take = collect,
                                 .context = into,
                                 .notes = notes};
        ok = split_reader_read(reader, &request, &why);
    }
    require(why.status == (ok ? MR_OK : MR_REFUSED));
    buffer_free(&split);
    split_reader_free(reader);
    split_plan_free(plan);
    return ok;
}

static input_format choose_format(const uint8_t *choice)
{
    static const char *const ENCODINGS[] = {NULL, NULL, NULL, "latin1", "UTF-16BE", "SHIFT_JIS"};
    /* A small limit also makes reads small, so that short inputs cross their edges. */
    input_format format = {.size_limit = 16 + choice[0], .skip_bad_files = choice[1] >= 224};
    if (choice[1] % 8 == 7) {
        format.record_size = 1 + choice[2] % 16;
    } else {
        format.encoding = ENCODINGS[choice[2] % COUNT_OF(ENCODINGS)];
        format.delimiter = mr_bytes_of(choice + 4, choice[1] % 8 % 5);
    }
    return format;
}

static void compare_readings(const input_list *files, const input_format *format, mr_bytes contents,
                             uint8_t choice)
{
    collection whole = {.format = format};
    collection cut = {.format = format};
    bool ok = read_all(files, UINT32_MAX, false, &whole);
    bool cut_ok = read_all(files, 1 + choice / 2 + contents.size / 32, choice % 2 == 1, &cut);
    if (whole.records.size < MOST_RECORD_BYTES) {
        require(ok == cut_ok);
        require(!ok || mr_equal(buffer_bytes(&whole.records), buffer_bytes(&cut.records)));
    }
    if (ok && format->record_size == 0 && format->encoding == NULL &&
        codec_detect("", contents) == NULL &&
        encoding_of_file(contents, (encoding){0}).mark_size == 0 &&
        memmem(contents.data, contents.size, "\xef\xbb\xbf", 3) == NULL &&
        input_list_file_count(files) == 1) {
        model_records(contents, format, &cut.records);
        require(mr_equal(buffer_bytes(&whole.records), buffer_bytes(&cut.records)));
    }
    buffer_free(&whole.records);
    buffer_free(&cut.records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < OPTION_BYTES) {
        return 0;
    }
    failure why = {0};
    mr_bytes contents = mr_bytes_of(data + OPTION_BYTES, size - OPTION_BYTES);
    int fd = memfd_create("input", 0);
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    require(fd >= 0 && file_write(fd, contents.data, contents.size, path, &why));

    input_format format = choose_format(data);
    string_list arguments = {.items = (char *[]){path}, .count = 1};
    input_list *files =
        input_list_make(&(input_selection){.arguments = &arguments}, &format, NO_NOTES, &why);
    require(files != NULL || why.status == MR_REFUSED);
    if (files != NULL) {
        compare_readings(files, &format, contents, data[3]);
    }
    input_list_free(files);
    close(fd);
    return 0;
}
