#include "apps/kv/peer.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

typedef union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

static void copy_endpoint(const endpoint *from, __be16 *port, __be32 address[4])
{
    *port = from->v4.sin_port; /* both families have it in the same place */
    if (from->any.sa_family == AF_INET6) {
        memcpy(address, &from->v6.sin6_addr, sizeof from->v6.sin6_addr);
    } else {
        address[0] = from->v4.sin_addr.s_addr;
    }
}

/* The kernel replies before send returns, so nothing here blocks. */
static bool is_own_socket(int diag_fd, const endpoint *local, const endpoint *remote)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                            .nlmsg_flags = NLM_F_REQUEST},
                 .body = {.sdiag_family = (__u8)local->any.sa_family,
                          .sdiag_protocol = IPPROTO_TCP,
                          .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    struct inet_diag_sockid *wanted = &request.body.id;
    copy_endpoint(local, &wanted->idiag_sport, wanted->idiag_src);
    copy_endpoint(remote, &wanted->idiag_dport, wanted->idiag_dst);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    if (send(diag_fd, &request, sizeof request, 0) != sizeof request ||
        recv(diag_fd, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        return false;
    }
    /* A closed socket has no inode and shows as root's. Once it is gone, the lookup may find a
     * listener on its port instead, which has no remote port. */
    return reply.body.idiag_inode != 0 && reply.body.id.idiag_sport == wanted->idiag_sport &&
           reply.body.id.idiag_dport == wanted->idiag_dport && reply.body.idiag_uid == geteuid();
}

int peer_open_diag(int listening_fd, failure *why)
{
    endpoint ours = {.v6 = {0}};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd >= 0 && getsockname(listening_fd, &ours.any, &(socklen_t){sizeof ours}) == 0 &&
        is_own_socket(fd, &ours, &(endpoint){.v6 = {0}})) {
        return fd;
    }
    if (fd >= 0) {
        close(fd);
    }
    refuse(why, "this system does not tell which user a client is (sock_diag), so the server"
                " needs --password-file");
    return -1;
}

bool peer_is_owner(int diag_fd, int fd)
{
    endpoint ours = {.v6 = {0}};
    endpoint theirs = {.v6 = {0}};
    return getsockname(fd, &ours.any, &(socklen_t){sizeof ours}) == 0 &&
           getpeername(fd, &theirs.any, &(socklen_t){sizeof theirs}) == 0 &&
           is_own_socket(diag_fd, &theirs, &ours);
}
