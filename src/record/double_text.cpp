// C has no call for the shortest text of a double, and C++17 has.
#include <charconv>
#include <cmath>

extern "C" {
#include "record/double_text.h"
}

char *double_write(char *out, char *end, double number)
{
    // An exponent where Python has one: below 0.0001, and from 1e16.
    double size = std::fabs(number);
    bool plain = size == 0 || (size >= 1e-4 && size < 1e16);
    auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    return std::to_chars(out, end, number, format).ptr;
}
