#include "front/serve.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "front/launch.h"
#include "job/settings.h"

/* Ranks end by themselves when their socket closes, and get this long for it. */
#define EXIT_SECONDS 2.0

static void answer(int driver, char *line, int attached)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof attached)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){line, strlen(line)}, .msg_iovlen = 1};
    if (attached >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){CMSG_LEN(sizeof attached), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), &attached, sizeof attached);
    }
    sendmsg(driver, &message, MSG_NOSIGNAL); /* if the driver is gone, the next read shows it */
}

static bool has_spoken(int driver, int milliseconds)
{
    return poll(&(struct pollfd){.fd = driver, .events = POLLIN}, 1, milliseconds) == 1;
}

static bool connect_driver(launch *self, int driver, failure *why)
{
    do {
        if (!launch_start(self, NULL, why)) {
            return false;
        }
        while (launch_poll(self) && !self->report.has_connected) {
            if (has_spoken(driver, 0)) {
                return true;
            }
        }
    } while (self->sockets[CHANNEL_DATA] < 0);
    char line[16];
    snprintf(line, sizeof line, "%u\n", self->ranks);
    answer(driver, line, self->sockets[CHANNEL_DATA]);
    close(self->sockets[CHANNEL_DATA]);
    self->sockets[CHANNEL_DATA] = -1;
    return true;
}

int front_serve(const char *ranks, int driver)
{
    signal(SIGINT, SIG_IGN); /* Ctrl-C is the driver's to handle */
    signal(SIGPIPE, SIG_IGN);
    failure why = {0};
    launch self;
    bool ok = launch_open(&self, ranks, &why);
    self.timeout = settings_defaults().worker_timeout;
    for (char request = 0; ok && read(driver, &request, 1) == 1;) {
        launch_stop(&self);
        if (request != 'R') {
            self.launches = self.failed_starts = 0;
        }
        ok = connect_driver(&self, driver, &why);
        while (ok && !has_spoken(driver, 0) && launch_poll(&self)) {
        }
    }
    for (double end = clock_now() + EXIT_SECONDS; clock_now() < end && launch_poll(&self);) {
    }
    launch_close(&self);
    if (!ok) {
        char line[FAILURE_MESSAGE_SIZE + 16];
        snprintf(line, sizeof line, "error: %s\n", why.message);
        answer(driver, line, -1);
    }
    return (int)why.status;
}
