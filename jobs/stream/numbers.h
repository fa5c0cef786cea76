/* The numbers of the built-in reducers, as text. */
#ifndef JOBS_STREAM_NUMBERS_H
#define JOBS_STREAM_NUMBERS_H

#include <millrace/task.h>

enum {
    NUMBER_ROOM = 48
};

/* Each takes all of the text, but for blanks around it. */
bool stream_parse_integer(mr_bytes text, int64_t *number);
bool stream_parse_real(mr_bytes text, double *number);

/* A sum that keeps what rounding takes from it, so that the order of its terms hardly matters. */
typedef struct stream_sum {
    double high;
    double low;
} stream_sum;

void stream_sum_add(stream_sum *sum, double number);

void stream_show_integer(__int128_t number, char out[NUMBER_ROOM]);

/* With the fewest digits that read back exactly. Java's form is 3.0, or 1.0E10. */
void stream_show_real(double number, char out[NUMBER_ROOM]);
void stream_show_java_real(double number, char out[NUMBER_ROOM]);

/* How much of the text a message can show. */
int stream_shown_size(mr_bytes text);

/* Refuses the job: the value of this key "is not WANTED". */
void stream_refuse_value(mr_task *task, const char *reducer, mr_bytes key, mr_bytes value,
                         const char *wanted);

#endif
