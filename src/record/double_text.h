/* The shortest text that reads back as a given double. */
#ifndef RECORD_DOUBLE_TEXT_H
#define RECORD_DOUBLE_TEXT_H

/* Writes at most 24 bytes, and returns the end of the text. */
char *double_write(char *out, char *end, double number);

#endif
