/* stream-keeper, the subreaper between a rank and a command: nothing outlives an attempt.
 *
 * It is a small program of its own, since a fork would pin all the rank's memory.
 * Its arguments are a folder or "", SUBREAPER_REMOVE_FOLDER or "", and the command.
 * It leads a session of its own, adopts the command's orphans, and ends them all when the command
 * exits or the control socket closes, as it does however the rank dies. */
#ifndef JOBS_COMMAND_SUBREAPER_H
#define JOBS_COMMAND_SUBREAPER_H

#define SUBREAPER_NAME "stream-keeper"
#define SUBREAPER_REMOVE_FOLDER "--remove-folder"
#define SUBREAPER_CHECK_WRITER "--stream-check-writer"

enum {
    SUBREAPER_CONTROL_FD = 3 /* a socket */
};

/* What the subreaper sends over the control socket, once no process of the command is left. */
typedef struct subreaper_report {
    int start_error; /* an errno, or 0 */
    int wait_status;
    int left_running;  /* whether the command had exited without waiting for some process */
    int writer_status; /* as the shell gives it, of the first writer to a pipe that failed; or 0 */
    int writer_number; /* which writer that was */
} subreaper_report;

#endif
