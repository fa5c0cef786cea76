#include "apps/crawl/scope.h"

#include <stdlib.h>

#include "apps/crawl/url.h"
#include "base/array.h"

bool scope_contains(const scope *self, const char *url)
{
    mr_bytes origin = url_origin(url);
    if (json_object_getn(self->numbers, origin.data, origin.size) != NULL) {
        return true;
    }
    char text[URL_MOST_SIZE + 1];
    snprintf(text, sizeof text, "%.*s", (int)origin.size, origin.data);
    const string_list *patterns = self->config->allowed;
    for (size_t i = 0; i < patterns->count; i++) {
        if (origin_pattern_matches(patterns->items[i], text)) {
            return true;
        }
    }
    return false;
}

bool scope_enter(scope *self, const char *url, uint32_t *number, failure *why)
{
    mr_bytes origin = url_origin(url);
    const json_t *known = json_object_getn(self->numbers, origin.data, origin.size);
    if (known != NULL) {
        *number = (uint32_t)json_integer_value(known);
        return true;
    }
    site *grown = array_grow(self->sites, &self->capacity, self->count + 1, sizeof *grown, why);
    if (grown == NULL) {
        return false;
    }
    self->sites = grown;
    self->numbers = self->numbers != NULL ? self->numbers : json_object();
    *number = (uint32_t)self->count++;
    return site_init(&grown[*number], origin, self->config, why) &&
           (json_object_setn_new(self->numbers, origin.data, origin.size, json_integer(*number)) ==
                0 ||
            fail_memory(why));
}

void scope_free(scope *self)
{
    for (size_t i = 0; i < self->count; i++) {
        site_free(&self->sites[i]);
    }
    free(self->sites);
    json_decref(self->numbers);
}
