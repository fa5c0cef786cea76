/* One run of a user's program within a task. Nothing that it starts outlives the attempt.
 *
 * Whoever writes to it or waits for it also reads its output and errors, so no pipe can fill for
 * good. A failed system call fails the task; how the program ended is for the caller to judge. */
#ifndef JOBS_COMMAND_COMMAND_H
#define JOBS_COMMAND_COMMAND_H

#include <millrace/task.h>

typedef struct job_command job_command;

typedef struct command_request {
    char *const *arguments; /* the program is looked up in PATH; no shell is involved */
    char *const *variables; /* NAME=VALUE to set and NAME to unset, up to a NULL; or NULL */
    const char *folder;     /* where it runs; NULL for the rank's working directory */
    bool removes_folder;    /* once it has started, the folder goes when it ends, however it does */

    void *context;
    void (*on_output)(void *context, mr_bytes block);
    void (*on_errors)(void *context, mr_bytes block); /* may be NULL */
    /* May be NULL. A line for which it returns true is left out of command_exit.errors. */
    bool (*takes_error_line)(void *context, char *line);

    double timeout; /* seconds after which command_finish kills it, with status 124; or 0 */
} command_request;

typedef struct command_exit {
    int status;         /* as a shell gives it: 128 + N after signal N, 127 or 126 if not started */
    char ending[96];    /* such as "exited with status 3" */
    const char *errors; /* its last lines, fit to be shown, or ""; they last until command_free */
    bool ran;           /* false if it could not be started */
    bool left_running;  /* whether it left processes behind, which were killed */
    int writer_status;  /* see stream/pipelines.h */
    int writer_number;
} command_exit;

/* Seconds on a clock that never goes back. */
double command_clock(void);

/* The path of the keeper program, which must last. Before any command starts. */
void command_set_keeper(const char *path);

/* Only the context need last. NULL on failure. */
job_command *command_start(mr_task *task, const command_request *request);

/* Writes to its standard input. What it no longer reads is dropped. */
void command_write(job_command *command, mr_bytes bytes);

/* Ends its input and waits for it. False if the attempt should stop instead. */
bool command_finish(job_command *command, command_exit *exit);

/* Kills it if it still runs. Takes NULL. */
void command_free(job_command *command);

#endif
