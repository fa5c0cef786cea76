#include "apps/tool.h"

#include <signal.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "base/notes.h"
#include "result/read/reader.h"
#include "supervisor/launcher.h"

void tool_set_up_process(void)
{
    file_reserve_standard_streams();
    signal(SIGXFSZ, SIG_IGN); /* so that ulimit -f fails a write, which names its file */
    prctl(PR_SET_NAME, program_invocation_short_name); /* ps shows what the user ran */
    result_skip_exit_cleanup();
}

int tool_finish(failure *why)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        fail_errno(why, "cannot write standard output");
    }
    if (why->message[0] != '\0') {
        say("%s", why->message);
    }
    return (int)why->status;
}

const char *tool_only_operand(const options *given, const char *what, failure *why)
{
    if (given->operands.count != 1) {
        refuse(why, "name one %s, not %zu (see --help)", what, given->operands.count);
        return NULL;
    }
    return given->operands.items[0];
}

static void print_help(const tool_spec *tool, const options *declared)
{
    printf("Usage: millrace %s\n%s\n\nOptions:\n", tool->usage, tool->summary);
    options_print(declared, 0, declared->count, stdout);
    printf("\nExamples:\n%s", tool->examples);
}

int tool_main(const tool_spec *tool, int argc, char **argv)
{
    static const option_spec help = {"help", 'h', NULL, "Show this help"};
    signal(SIGPIPE, SIG_IGN); /* a reader that leaves early is no failure */
    failure why = {0};
    options given = {0};
    if (options_declare(&given, tool->options, tool->option_count, &why) &&
        (tool->declare_options == NULL || tool->declare_options(&given, &why)) &&
        options_declare(&given, &help, 1, &why) &&
        options_parse(&given, argc - 1, argv + 1, &why)) {
        if (options_get(&given, "help") == NULL) {
            tool->run(&given, &why);
        } else if (launcher_is_first_copy()) {
            print_help(tool, &given);
        }
    }
    options_free(&given);
    return tool_finish(&why);
}
