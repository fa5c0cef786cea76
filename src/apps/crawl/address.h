/* Which network an IP address is on, so that a public server cannot send the crawler into a private
 * one. */
#ifndef APPS_CRAWL_ADDRESS_H
#define APPS_CRAWL_ADDRESS_H

#include <stdbool.h>
#include <sys/socket.h>

typedef enum address_class {
    ADDRESS_NONE,
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,
    ADDRESS_LINK_LOCAL,
    ADDRESS_LOOPBACK
} address_class;

address_class address_classify(const struct sockaddr *address);

/* Text that is no address counts as public, from where the least can be reached. */
address_class address_classify_text(const char *address);

/* Whether a redirect out of scope may lead there. With ADDRESS_NONE there was no such redirect. */
static inline bool address_may_follow(address_class from, address_class to)
{
    return from == ADDRESS_NONE || to == ADDRESS_PUBLIC || to == from;
}

#endif
