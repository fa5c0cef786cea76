/* Needs neither exceptions nor the C++ run-time library. */
#include "input/parser/parse_double.h"

#include <fast_float/fast_float.h>

__attribute__((flatten)) bool parse_double(const char *text, size_t size, char decimal,
                                           double *number)
{
    fast_float::parse_options options(fast_float::chars_format::general, decimal);
    auto result = fast_float::from_chars_advanced(text, text + size, *number, options);
    return result.ec != std::errc::invalid_argument && result.ptr == text + size;
}
