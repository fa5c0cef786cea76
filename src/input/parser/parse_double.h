/* Text to the nearest double, by fast_float. */
#ifndef INPUT_PARSER_PARSE_DOUBLE_H
#define INPUT_PARSER_PARSE_DOUBLE_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether all of the text is a number. One that is too large gives an infinity. */
bool parse_double(const char *text, size_t size, char decimal, double *number);

#ifdef __cplusplus
}
#endif

#endif
