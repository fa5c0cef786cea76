#include "apps/kv/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "apps/kv/peer.h"
#include "apps/kv/session.h"
#include "base/array.h"

enum {
    LEAST_READ = 16 * 1024,
    MOST_READ = 256 * 1024,        /* at a turn, so that the other clients get theirs */
    MOST_SENT = 1024 * 1024,       /* likewise */
    GUARANTEED_MEMORY = 128 * 1024 /* a client within this is served however much the others hold */
};

/* An event, and whether the loop has it: each change costs a system call. */
typedef struct watch {
    struct event *event;
    bool is_on;
} watch;

struct kv_connection {
    kv_service *service;
    LIST_ENTRY(kv_connection) link;
    int fd;
    watch readable;
    watch writable;
    watch stalled;
    kv_session session;
    session_need need;
    size_t memory;   /* its share of the service's `buffered` */
    bool progressed; /* since the watches were last set */
    bool peer_is_done;
    bool broken; /* close once no batch of it is with the committer */
};

static void send_error(int fd, const char *reply)
{
    (void)send(fd, reply, strlen(reply), MSG_NOSIGNAL);
}

static void reject(int fd, const char *reply)
{
    send_error(fd, reply);
    close(fd);
}

static void free_watch(watch *one)
{
    if (one->event != NULL) {
        event_free(one->event);
    }
}

static void close_connection(kv_connection *client)
{
    kv_service *service = client->service;
    LIST_REMOVE(client, link);
    service->connection_count--;
    service->buffered -= client->memory;
    free_watch(&client->readable);
    free_watch(&client->writable);
    free_watch(&client->stalled);
    close(client->fd);
    session_free(&client->session);
    free(client);
}

static bool set_watch(watch *one, bool on, const struct timeval *delay)
{
    if (one->is_on == on) {
        return true;
    }
    one->is_on = on;
    return (on ? event_add(one->event, delay) : event_del(one->event)) == 0;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static void receive(kv_connection *client)
{
    buffer *input = &client->session.input;
    char *room = buffer_reserve(input, LEAST_READ);
    if (room == NULL) {
        client->broken = true;
        return;
    }
    ssize_t size = recv(client->fd, room, min_u64(input->capacity - input->size, MOST_READ), 0);
    client->broken |= size < 0 && !would_block();
    if (size == 0) {
        client->peer_is_done = true;
        client->need = NEED_END;
    } else if (size > 0 && client->need != NEED_END) {
        input->size += (size_t)size;
    }
}

static void send_output(kv_connection *client)
{
    kv_session *session = &client->session;
    client->broken |= session->output.failed;
    if (client->broken || session_unsent(session) == 0) {
        return;
    }
    ssize_t size = send(client->fd, session->output.data + session->sent,
                        min_u64(session_unsent(session), MOST_SENT), MSG_NOSIGNAL);
    client->broken |= size < 0 && !would_block();
    if (size > 0) {
        session->sent += (size_t)size;
        client->progressed = true;
    }
}

static void take_requests(kv_connection *client)
{
    kv_session *session = &client->session;
    if (client->broken || client->need == NEED_END) {
        return;
    }
    uint64_t taken = session->requests_taken;
    client->need = session->consumed < session->input.size
                       ? session_advance(session, client->service->store)
                       : NEED_INPUT;
    client->progressed |= session->requests_taken != taken;
    if (client->need == NEED_COMMIT) {
        committer_submit(client->service->committer, &session->batch);
    }
}

static void recount_memory(kv_connection *client)
{
    size_t memory = session_memory(&client->session);
    client->service->buffered += memory - client->memory;
    client->memory = memory;
}

/* Ends a client that grows beyond what all may hold together. */
static void enforce_memory(kv_connection *client)
{
    kv_session *session = &client->session;
    size_t before = client->memory;
    recount_memory(client);
    if (client->need == NEED_COMMIT || client->memory <= max_u64(before, GUARANTEED_MEMORY) ||
        client->service->buffered <= (size_t)client->service->settings->max_buffers) {
        return;
    }
    /* An error must not land in the middle of a reply. */
    client->broken |= session_unsent(session) > 0;
    client->need = NEED_END;
    session_free(session);
    resp_put_error(&session->output, "ERR the server's buffers are full");
    recount_memory(client);
}

/* The timer runs while the server waits for the client: to finish a request, to read replies, to
 * authenticate or to close. Only a whole request or a reply that is read restarts it, and not
 * before authentication, so that sending a byte at a time does not extend it. */
static bool watch_for_stall(kv_connection *client)
{
    const kv_session *session = &client->session;
    bool waits = client->need != NEED_INPUT || session->consumed < session->input.size ||
                 session_unsent(session) > 0 || !session->caller.authenticated;
    if (client->progressed && session->caller.authenticated &&
        !set_watch(&client->stalled, false, NULL)) {
        return false;
    }
    client->progressed = false;
    double seconds = client->service->settings->stall_timeout;
    struct timeval delay = {.tv_sec = (time_t)seconds};
    delay.tv_usec = (suseconds_t)((seconds - (double)delay.tv_sec) * 1e6);
    return set_watch(&client->stalled, waits && client->need != NEED_COMMIT, &delay);
}

static bool set_watches(kv_connection *client)
{
    /* During a commit, the watch for input stays as it is: most clients send nothing then. */
    bool reads = client->need == NEED_COMMIT ? client->readable.is_on
                                             : client->need != NEED_ROOM && !client->peer_is_done;
    bool writes = client->need == NEED_ROOM || session_unsent(&client->session) > 0;
    return set_watch(&client->readable, reads, NULL) &&
           set_watch(&client->writable, writes && !client->broken, NULL) && watch_for_stall(client);
}

/* Sends what it can, then waits for the right events, or closes. */
static void flush_and_rearm(kv_connection *client)
{
    send_output(client);
    if (client->need != NEED_COMMIT && !client->broken) {
        session_compact(&client->session);
    }
    enforce_memory(client);
    if (client->need == NEED_END && session_unsent(&client->session) == 0) {
        /* Closing on unread input would reset the connection, and lose the last reply. */
        client->broken |= client->peer_is_done || shutdown(client->fd, SHUT_WR) != 0;
    }
    client->broken |= !set_watches(client);
    if (client->broken && client->need != NEED_COMMIT) {
        close_connection(client);
    }
}

static void time_out(kv_connection *client)
{
    client->stalled.is_on = false;
    if (client->need == NEED_INPUT && session_unsent(&client->session) == 0) {
        send_error(client->fd, client->session.caller.authenticated
                                   ? "-ERR timed out waiting for the rest of the request\r\n"
                                   : "-ERR timed out waiting for AUTH\r\n");
    }
    client->broken = true;
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    kv_connection *client = context;
    if (what == EV_READ && client->need == NEED_COMMIT) {
        client->broken |= !set_watch(&client->readable, false, NULL);
        return;
    }
    if (what == EV_READ) {
        receive(client);
        take_requests(client);
    } else if (what == EV_TIMEOUT) {
        time_out(client);
    } else if (client->need == NEED_ROOM) {
        take_requests(client);
    }
    flush_and_rearm(client);
}

void connection_open(kv_service *service, int fd)
{
    const kv_settings *settings = service->settings;
    if (settings->password.size == 0 && !peer_is_owner(service->diag_fd, fd)) {
        reject(fd, "-DENIED this server has no password, so it serves only the user who"
                   " started it\r\n");
        return;
    }
    bool has_room = service->connection_count < (size_t)settings->max_clients;
    kv_connection *client = has_room ? calloc(1, sizeof *client) : NULL;
    if (client == NULL) {
        reject(fd, "-ERR max number of clients reached\r\n");
        return;
    }
    struct event_base *events = service->events;
    *client = (kv_connection){
        .service = service,
        .fd = fd,
        .readable.event = event_new(events, fd, EV_READ | EV_PERSIST, on_event, client),
        .writable.event = event_new(events, fd, EV_WRITE | EV_PERSIST, on_event, client),
        .stalled.event = evtimer_new(events, on_event, client),
        .session = {.caller = {.password = &settings->password,
                               .cursors = service->cursors,
                               .largest_request = (size_t)settings->max_request,
                               .largest_reply = (size_t)settings->max_output,
                               .authenticated = settings->password.size == 0,
                               .protocol = 2},
                    .batch.owner = client}};
    LIST_INSERT_HEAD(&service->connections, client, link);
    service->connection_count++;

    const int on = 1;
    if (client->readable.event == NULL || client->writable.event == NULL ||
        client->stalled.event == NULL ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) != 0 || !set_watches(client)) {
        close_connection(client);
    }
}

void connection_resume(kv_batch *batch)
{
    kv_connection *client = batch->owner;
    session_committed(&client->session);
    session_compact(&client->session);
    client->need = NEED_INPUT;
    take_requests(client);
    flush_and_rearm(client);
}

void connection_close_all(kv_service *service)
{
    for (kv_connection *client = LIST_FIRST(&service->connections), *next; client != NULL;
         client = next) {
        next = LIST_NEXT(client, link);
        close_connection(client);
    }
}
