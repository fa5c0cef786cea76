#include "base/interrupt.h"

#include <signal.h>

#include "base/clock.h"

#define SIGTERM_DELAY_SECONDS 1.5
#define POLL_SECONDS 0.01

void interrupt_record(interrupt *state, int number)
{
    if (number == SIGCONT) {
        atomic_store(&state->continued_at, clock_now());
    } else if (number == SIGINT || number == SIGTERM || number == SIGHUP) {
        atomic_store(&state->signal, number);
    }
}

bool interrupt_check(const interrupt *state, failure *why)
{
    int number = state != NULL ? atomic_load(&state->signal) : 0;
    return number == 0 || fail(why, "stopped by signal %d (%s)", number, strsignal(number));
}

bool interrupt_check_final(const interrupt *state, failure *why)
{
    double continued_at = state != NULL ? atomic_load(&state->continued_at) : 0;
    while (continued_at > 0 && clock_now() < continued_at + SIGTERM_DELAY_SECONDS &&
           atomic_load(&state->signal) == 0) {
        clock_sleep(POLL_SECONDS);
    }
    return interrupt_check(state, why);
}
