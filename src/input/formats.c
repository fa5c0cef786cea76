#include "input/file_format.h"

/* In the order in which they are asked. */
static const file_format *const FORMATS[] = {
    &TYPED_TABLE_FORMAT, /* table/typed_formats.c */
    &TEXT_TABLE_FORMAT,  /* table/text_table.c, which takes any file */
    &DATASET_FORMAT,     /* array/dataset_format.c */
    &RESULT_FORMAT,      /* table/result_format.c */
    &SOURCE_FORMAT,      /* text/source_format.c */
    &TEXT_FORMAT,        /* text/text_format.c, which takes any file */
};

const file_format *file_format_find(const input_format *format, const char *path,
                                    const mr_bytes *head)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (FORMATS[i]->is_table == (format->tables != NULL) &&
            (FORMATS[i]->recognise != NULL ? FORMATS[i]->recognise(format, path, head)
                                           : head != NULL)) {
            return FORMATS[i];
        }
    }
    return NULL;
}

uint64_t file_format_number(const file_format *format)
{
    uint64_t number = 0;
    while (number < COUNT_OF(FORMATS) && FORMATS[number] != format) {
        number++;
    }
    return number;
}

const file_format *file_format_by_number(uint64_t number)
{
    return number < COUNT_OF(FORMATS) ? FORMATS[number] : NULL;
}
