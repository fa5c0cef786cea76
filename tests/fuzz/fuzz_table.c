/* Any bytes, as CSV or JSON Lines, are refused or give the same table however they are split. The
 * first byte chooses the format and options, and the second the size of a split. */
#include "../unit/input/table_reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2) {
        return 0;
    }
    table_reading whole = {.format = data[0] & 1 ? &JSONL_FORMAT : &CSV_FORMAT,
                           .options = {.no_header = data[0] & 2,
                                       .no_quotes = data[0] & 4,
                                       .separator = data[0] & 8 ? ' ' : '\0',
                                       .record_limit = data[0] & 16 ? 20 : 0},
                           .text = mr_bytes_of(data + 2, size - 2)};
    const char *types = "a=timestamp,b=double[2],c=date,d=bool";
    failure why = {0};
    failure split_why = {0};
    if (!table_types_parse(types, &whole.options.types, &why)) {
        abort();
    }
    table_reading split = whole;
    split.split = 1 + data[1] + size / 16;
    bool ok = read_table(&whole, &why);
    if (ok != read_table(&split, &split_why) || why.status != split_why.status ||
        why.status == MR_FAILED ||
        (ok && !mr_equal(buffer_bytes(&whole.printed), buffer_bytes(&split.printed)))) {
        abort();
    }
    buffer_free(&whole.printed);
    buffer_free(&split.printed);
    free((void *)whole.options.types.fields);
    return 0;
}
