/* Refusing formats that Millrace cannot read, by name and with advice. */
#ifndef INPUT_TEXT_UNREADABLE_H
#define INPUT_TEXT_UNREADABLE_H

#include "base/failure.h"

/* Refuses, by name, a container whose bytes are not its records. */
bool unreadable_check_container(const char *path, mr_bytes head, failure *why);

/* Refuses, by name, further formats that a job may read as bytes but that are not text. */
bool unreadable_check_text(const char *path, mr_bytes head, failure *why);

/* Refuses what has the shape of Hadoop's compressed blocks, whatever its name. */
bool unreadable_check_blocks(const char *path, mr_bytes head, failure *why);

/* Refuses a stored file that has no codec's signature, if its name promises one and it is not
 * text that something has unpacked. */
bool unreadable_check_name(const char *path, mr_bytes head, bool may_be_binary, failure *why);

#endif
