/* Redis's patterns: *, ?, [a-z], [^a-z] and \. Unlike fnmatch, it takes any bytes, NUL included. */
#ifndef APPS_KV_GLOB_H
#define APPS_KV_GLOB_H

#include <millrace/types.h>

bool glob_matches(mr_bytes pattern, mr_bytes text);

#endif
