/* Redis's patterns: *, ?, [a-z], [^a-z] and \. Unlike fnmatch, it takes any bytes, NUL included. */
#ifndef KV_GLOB_H
#define KV_GLOB_H

#include <millrace/types.h>

bool glob_matches(mr_bytes pattern, mr_bytes text);

#endif
