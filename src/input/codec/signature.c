#include "input/codec/signature.h"

#include <strings.h>

#include "base/array.h"

/* Takes the last extension off `name`, if it is in the list. */
static bool take_extension(mr_bytes *name, const char *list)
{
    for (size_t size = 0; *list != '\0'; list += size + 1) {
        size = strcspn(list, " ");
        if (name->size > size && name->data[name->size - size - 1] == '.' &&
            strncasecmp(name->data + name->size - size, list, size) == 0) {
            name->size -= size + 1;
            return true;
        }
    }
    return false;
}

bool has_extension(const char *path, const char *list)
{
    mr_bytes name = mr_string(path);
    return take_extension(&name, list);
}

bool has_inner_extension(const char *path, const char *list)
{
    mr_bytes name = mr_string(path);
    while (!take_extension(&name, list)) {
        if (!take_extension(&name, "gz bgz zst zstd bz2 xz lzma lz lz4 ")) {
            return false;
        }
    }
    return true;
}

bool is_office_document(const char *path, mr_bytes head)
{
    static const char *const FIRST_NAMES[] = {"[Content_Types].xml", "_rels/.rels", "docProps/",
                                              "mimetypeapplication/"};
    if (!has_at(head, 0, mr_string("PK\3\4"))) {
        return false;
    }
    bool found =
        has_inner_extension(path, "docx docm xlsx xlsm xlsb pptx odt ods odp epub pages numbers ");
    for (size_t i = 0; i < COUNT_OF(FIRST_NAMES); i++) {
        found |= has_at(head, 30, mr_string(FIRST_NAMES[i]));
    }
    return found;
}
