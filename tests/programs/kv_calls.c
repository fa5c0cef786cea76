/* Usage: kv_calls PORT TIMEOUT RETRY_AFTER
 * Makes the calls on standard input, "get KEY" or "put KEY VALUE", through one client. Prints each
 * one's start, end, status and any value. */
#include <stdio.h>
#include <stdlib.h>

#include <millrace/kv.h>

#include "base/clock.h"

int main(int argc, char **argv)
{
    mr_kv *client = argc == 4 ? mr_kv_new("127.0.0.1", (int)strtol(argv[1], NULL, 10)) : NULL;
    if (client == NULL) {
        return 2;
    }
    mr_kv_set_timeout(client, strtod(argv[2], NULL));
    mr_kv_set_retry_after(client, strtod(argv[3], NULL));
    for (char line[256]; fgets(line, sizeof line, stdin) != NULL;) {
        char key[100] = "";
        char text[100];
        bool is_put = sscanf(line, "%*s %99s %99s", key, text) == 2;
        mr_bytes value = mr_no_value();
        double start = clock_now();
        mr_kv_status status = is_put ? mr_kv_put(client, mr_string(key), mr_string(text))
                                     : mr_kv_get(client, mr_string(key), &value);
        printf("%.9f %.9f %d %.*s\n", start, clock_now(), status, (int)value.size,
               value.data != NULL ? value.data : "");
        fflush(stdout);
    }
    mr_kv_free(client);
    return 0;
}
