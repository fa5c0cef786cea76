/* Time for deadlines and measurements. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

/* Seconds since some fixed moment. It never goes back. */
double clock_now(void);

/* A signal may end it early. */
void clock_sleep(double seconds);

#endif
