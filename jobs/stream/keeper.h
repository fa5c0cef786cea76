/* The process between a rank and a streaming command, which sees that nothing outlives an attempt.
 *
 * It is this program run afresh under another name, since a fork would pin all the rank's memory.
 * It leads a session of its own, adopts the command's orphans, and ends them all when the command
 * exits or the lifeline closes, as that does however the rank dies. */
#ifndef JOBS_STREAM_KEEPER_H
#define JOBS_STREAM_KEEPER_H

#define STREAM_KEEPER_NAME "stream-keeper"
#define STREAM_CHECK_WRITER "--stream-check-writer"

enum {
    STREAM_LIFELINE_FD = 3 /* a socket */
};

/* What the keeper sends along the lifeline, once no process of the command is left. */
typedef struct stream_ending {
    int start_error; /* an errno, or 0 */
    int wait_status;
    int left_running;  /* whether the command had exited without waiting for some process */
    int writer_status; /* as the shell gives it, of the first writer to a pipe that failed; or 0 */
    int writer_offset; /* where that stands in the command */
} stream_ending;

/* For main to call when argv[0] is STREAM_KEEPER_NAME. The rest is the command. */
int stream_keeper_main(int argc, char **argv);

/* For main to call when argv[1] is STREAM_CHECK_WRITER, with the three arguments after that: the
 * keeper's process id, and the status and offset of a writer to our standard output. Tells the
 * keeper that the writer failed, unless the pipe's reader had left before it. */
int stream_keeper_check_writer(char **arguments);

#endif
