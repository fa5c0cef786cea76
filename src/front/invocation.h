/* How this program was started, before its own code could change its arguments or directory. */
#ifndef FRONT_INVOCATION_H
#define FRONT_INVOCATION_H

#include "base/string_list.h"

/* Adds the program's absolute path and its arguments to `words`. `directory` may become NULL. */
bool invocation_get(string_list *words, const char **directory, failure *why);

#endif
