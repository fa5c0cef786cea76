/* Users' text as JSON. Paths and keys need not be UTF-8, and JSON must be. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>

#include "base/counters.h"
#include "base/options.h"

/* Bytes that are not UTF-8 are shown as the four characters \xNN. All return NULL without memory,
 * which Jansson's setters and json_pack pass on as a failure. */
json_t *json_from_text(const char *text);
json_t *json_from_strings(const string_list *list);
json_t *json_from_counters(const counters *all);
json_t *json_from_options(const options *all); /* those that were given */

/* Sets a member whose name is users' text. It takes over `value`, also when it fails. */
bool json_set_member(json_t *object, const char *name, json_t *value);

/* Appends it indented, as a file would hold it. A NULL `value` fails as out of memory. */
bool json_format(const json_t *value, buffer *out, failure *why);

#endif
