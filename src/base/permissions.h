/* Who may use a file: its mode, group and access control list. */
#ifndef BASE_PERMISSIONS_H
#define BASE_PERMISSIONS_H

/* Gives `path` those of `model`, as far as the file system and the user's groups allow. What cannot
 * be copied leaves `path` more private, never less, if it starts private. */
void permissions_copy(const char *model, const char *path);

#endif
