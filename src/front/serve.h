/* The front process of a driver in another language, which keeps ranks for many jobs. */
#ifndef FRONT_SERVE_H
#define FRONT_SERVE_H

/* `driver` is a Unix socket. For each byte that arrives on it, any earlier launch is ended and this
 * program is started as `ranks` ranks ("all" or a number). The answer is a line: the number of
 * ranks, with the socket to rank 0 attached (SCM_RIGHTS); or "error: " and a message, after which
 * this returns. The byte 'R' says that a launch died in a job, and is refused after too many in a
 * row; 'L' starts afresh. Once the driver closes its end, the ranks are ended. Returns the status.
 */
int front_serve(const char *ranks, int driver);

#endif
