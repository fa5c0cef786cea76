/* Numbers as text that reads back exactly, whatever the locale. */
#ifndef RECORD_NUMBER_TEXT_H
#define RECORD_NUMBER_TEXT_H

#include <millrace/types.h>

enum {
    NUMBER_TEXT_SIZE = 32
};

/* Writes a number in decimal, and returns the end of the text. */
char *number_write_digits(char *out, uint64_t number);

/* Writes a field of type MR_INT64 or MR_DOUBLE, and returns the end of the text. A double gets the
 * fewest digits that tell it from all others, or is "inf" or "nan". */
char *number_write(char *out, mr_type type, mr_bytes field);

/* Stores the eight bytes of the number that is all of `text`, which may be any decimal. */
bool number_parse(mr_bytes text, mr_type type, void *number);

#endif
