/* What the tools share: their command lines, their help and their exit status. */
#ifndef APPS_TOOL_H
#define APPS_TOOL_H

#include "base/options.h"

typedef struct tool_spec {
    const char *usage; /* what follows "millrace " */
    const char *summary;
    const char *examples; /* whole lines */
    const option_spec *options;
    size_t option_count;
    bool (*declare_options)(options *all, failure *why); /* or NULL */
    bool (*run)(const options *given, failure *why);
} tool_spec;

/* The first call of each main. */
void tool_set_up_process(void);

/* Answers --help or runs the tool, and returns the exit status. argv[0] is the tool's name. */
int tool_main(const tool_spec *tool, int argc, char **argv);

/* Refuses anything but one operand, which messages call `what`. */
const char *tool_only_operand(const options *given, const char *what, failure *why);

/* Flushes standard output, prints any message in `why`, and returns the exit status. */
int tool_finish(failure *why);

#endif
