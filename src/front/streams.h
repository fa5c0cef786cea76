/* Standard input, pipes and inherited descriptors can be read only once, or only by this process.
 * So they are copied to a folder, where the ranks find them under the names that were typed. */
#ifndef FRONT_STREAMS_H
#define FRONT_STREAMS_H

#include "base/interrupt.h"
#include "base/options.h"

/* Adds the inputs that are streams to `names`. */
bool streams_among_inputs(const string_list *inputs, string_list *names, failure *why);

/* The same for the files that options name, which a rank alone can read by itself. */
bool streams_among_options(const options *given, string_list *names, failure *why);

/* Reads them all to their ends. */
bool streams_copy(const string_list *names, const char *folder, const interrupt *stop,
                  failure *why);

/* In a rank: has it read the copies, and write to the folder a --stats or --report that is one of
 * the front process's descriptors. */
bool streams_adopt(const options *given, const char *folder, failure *why);

/* In the front process: passes those two on. */
void streams_deliver_reports(const options *given, const char *folder);

/* Copies a file, if it exists, to `fd`. A reader that has left is no failure. */
bool streams_print(const char *path, int fd, const char *name, const interrupt *stop, failure *why);

#endif
