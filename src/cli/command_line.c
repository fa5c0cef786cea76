#include "cli/command_line.h"

#include <ctype.h>

#include "job/job.h"
#include "supervisor/launcher.h"

static void put_upper_case(const char *text)
{
    for (; *text != '\0'; text++) {
        putchar(toupper((unsigned char)*text));
    }
}

void mr_job_set_command_line_hook(mr_job *job, mr_command_line_fn *hook)
{
    if (job != NULL) {
        job->root->command_line_hook = hook;
    }
}

void command_line_parse(mr_job *job, int argc, char **argv)
{
    failure misuse = {0};
    options_parse(&job->options, argc > 0 ? argc - 1 : 0, argv + (argc > 0), &misuse);
    const string_list *operands = &job->options.operands;
    /* The hook may explain a refused value better, so its message comes first. */
    if (job->options.read_to_end && job->command_line_hook != NULL) {
        job->command_line_hook(job, &(mr_command_line){argv + (argc > 0),
                                                       argc > 0 ? (size_t)argc - 1 : 0,
                                                       operands->items, operands->count});
    }
    if (failure_is_set(&misuse)) {
        fail_as(&job->error, &misuse);
        return;
    }
    size_t next = 0;
    for (size_t i = 0; i < job->arguments.count; i++) {
        const char *name = job->arguments.items[i];
        if (mr_job_option(job, name) != NULL) {
            continue;
        }
        if (next < operands->count) {
            mr_job_set_option(job, name, operands->items[next++]);
        } else {
            mr_job_refuse(job, "the %s is missing (see --help)", name);
        }
    }
    for (; next < operands->count; next++) {
        if (job->takes_command) {
            mr_job_set_option(job, "command", operands->items[next]);
        } else {
            mr_job_add_input(job, operands->items[next]);
        }
    }
}

static void print_help(const mr_job *job, const char *program)
{
    printf("Usage: %s [--ranks N] [OPTION]...", program);
    for (size_t i = 0; i < job->arguments.count; i++) {
        putchar(' ');
        put_upper_case(job->arguments.items[i]);
    }
    puts(job->takes_command ? " [-o OUTPUT] -- COMMAND [ARGUMENT]..." : " INPUT... [-o OUTPUT]");
    if (job->summary != NULL) {
        puts(job->summary);
    }
    printf("%sWithout -o the rows are printed.\n",
           job->takes_command ? "" : "An input is a file, a folder or a result. ");
    const options *all = &job->options;
    if (all->count > job->common_options) {
        puts("\nOptions of this job:");
        options_print(all, job->common_options, all->count - job->common_options, stdout);
    }
    puts("\nOptions of every job:");
    options_print(all, 0, job->common_options, stdout);
    if (job->examples != NULL) {
        puts("\nExamples:");
        for (const char *line = job->examples; *line != '\0'; line += *line == '\n') {
            int size = (int)strcspn(line, "\n");
            printf("  %.*s\n", size, line);
            line += size;
        }
    }
    puts("\nExit status: 0 committed, 1 failed, 2 bad usage or unusable input, 75 stopped and"
         " resumable.");
}

bool command_line_answer(const mr_job *job, const char *program)
{
    bool help = mr_job_option(job, "help") != NULL;
    bool version = mr_job_option(job, "version") != NULL;
    if (help && launcher_is_first_copy()) {
        print_help(job, program);
    } else if (version && !help) {
        printf("millrace %s\n", mr_version());
    }
    return help || version;
}
