#include "base/file_alias.h"

#include "base/string_list.h"

/* Each name is followed by its location. */
static string_list aliases;

bool file_alias_add(const char *name, const char *location, failure *why)
{
    return string_list_add(&aliases, name, why) && string_list_add(&aliases, location, why);
}

const char *file_location(const char *path)
{
    for (size_t i = 0; i + 1 < aliases.count; i += 2) {
        if (strcmp(aliases.items[i], path) == 0) {
            return aliases.items[i + 1];
        }
    }
    return path;
}
