/* The crawler's own messages in the ranks mode. */
#ifndef APPS_CRAWL_MESSAGE_H
#define APPS_CRAWL_MESSAGE_H

#include "cluster/message.h"

enum crawl_message_kind {
    /* From the leader. number: the request's ID; text: the URL; body: its `redirected_by` */
    CRAWL_MESSAGE_FETCH = CLUSTER_KIND_COUNT,
    CRAWL_MESSAGE_FETCH_ROBOTS,

    /* From a runner. body: a page's report */
    CRAWL_MESSAGE_REPORT
};

#endif
