#include "base/json.h"

#include "base/utf8.h"

json_t *json_from_text(const char *text)
{
    buffer shown = {0};
    for (const char *end = text + strlen(text); text < end;) {
        size_t valid = utf8_valid_prefix(mr_bytes_of(text, (size_t)(end - text)));
        buffer_append(&shown, text, valid);
        text += valid;
        if (text < end) {
            buffer_printf(&shown, "\\x%02x", (unsigned char)*text++);
        }
    }
    json_t *value = shown.failed ? NULL : json_stringn(buffer_bytes(&shown).data, shown.size);
    buffer_free(&shown);
    return value;
}

json_t *json_from_strings(const string_list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        if (json_array_append_new(array, json_from_text(list->items[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

bool json_set_member(json_t *object, const char *name, json_t *value)
{
    json_t *shown = json_from_text(name);
    bool ok = json_object_set_new(object, json_string_value(shown), value) == 0;
    json_decref(shown);
    return ok;
}

json_t *json_from_counters(const counters *all)
{
    json_t *object = json_object();
    for (size_t i = 0; i < all->count; i++) {
        if (!json_set_member(object, all->items[i].name, json_integer(all->items[i].value))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *option_json(const option *item)
{
    if (item->spec.placeholder == NULL) {
        return json_true();
    }
    return item->values.count == 1 ? json_from_text(item->values.items[0])
                                   : json_from_strings(&item->values);
}

json_t *json_from_options(const options *all)
{
    json_t *given = json_object();
    for (size_t i = 0; i < all->count; i++) {
        const option *item = &all->items[i];
        if (item->values.count > 0 && !json_set_member(given, item->spec.name, option_json(item))) {
            json_decref(given);
            return NULL;
        }
    }
    return given;
}

static int append_text(const char *text, size_t size, void *out)
{
    buffer_append(out, text, size);
    return 0;
}

bool json_format(const json_t *value, buffer *out, failure *why)
{
    bool ok = value != NULL && json_dump_callback(value, append_text, out,
                                                  JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0;
    buffer_append(out, "\n", 1);
    return (ok || fail_memory(why)) && buffer_check(out, why);
}
