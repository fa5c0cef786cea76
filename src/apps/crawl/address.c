#include "apps/crawl/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/array.h"

static address_class classify_ipv4(const uint8_t *bytes)
{
    /* The first two bytes: one, and a range of the other. */
    static const struct {
        uint8_t first, low, high;
        address_class kind;
    } ranges[] = {{0, 0, 255, ADDRESS_LOOPBACK},       {127, 0, 255, ADDRESS_LOOPBACK},
                  {169, 254, 254, ADDRESS_LINK_LOCAL}, {10, 0, 255, ADDRESS_PRIVATE},
                  {100, 64, 127, ADDRESS_PRIVATE},     {172, 16, 31, ADDRESS_PRIVATE},
                  {192, 168, 168, ADDRESS_PRIVATE},    {198, 18, 19, ADDRESS_PRIVATE}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        if (bytes[0] == ranges[i].first && bytes[1] >= ranges[i].low &&
            bytes[1] <= ranges[i].high) {
            return ranges[i].kind;
        }
    }
    return bytes[0] >= 224 ? ADDRESS_PRIVATE : ADDRESS_PUBLIC;
}

static address_class classify_ipv6(const struct in6_addr *address)
{
    static const uint8_t nat64[12] = {0, 0x64, 0xFF, 0x9B};
    const uint8_t *bytes = address->s6_addr;
    if (IN6_IS_ADDR_V4MAPPED(address) || memcmp(bytes, nat64, sizeof nat64) == 0) {
        return classify_ipv4(bytes + sizeof nat64);
    }
    if (IN6_IS_ADDR_LOOPBACK(address) || IN6_IS_ADDR_UNSPECIFIED(address)) {
        return ADDRESS_LOOPBACK;
    }
    if (IN6_IS_ADDR_LINKLOCAL(address)) {
        return ADDRESS_LINK_LOCAL;
    }
    return (bytes[0] & 0xE0) == 0x20 ? ADDRESS_PUBLIC : ADDRESS_PRIVATE; /* 2000::/3 */
}

address_class address_classify(const struct sockaddr *address)
{
    const void *any = address;
    if (address->sa_family == AF_INET6) {
        return classify_ipv6(&((const struct sockaddr_in6 *)any)->sin6_addr);
    }
    return address->sa_family == AF_INET
               ? classify_ipv4((const uint8_t *)&((const struct sockaddr_in *)any)->sin_addr)
               : ADDRESS_LOOPBACK;
}

address_class address_classify_text(const char *address)
{
    struct in6_addr parsed;
    if (inet_pton(AF_INET, address, &parsed) == 1) {
        return classify_ipv4(parsed.s6_addr);
    }
    return inet_pton(AF_INET6, address, &parsed) == 1 ? classify_ipv6(&parsed) : ADDRESS_PUBLIC;
}
