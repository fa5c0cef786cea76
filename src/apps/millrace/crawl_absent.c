/* What stands for millrace crawl in a build without its dependencies. */
#include "apps/millrace/commands.h"
#include "cli/rank.h"

int crawl_main(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    failure why = {0};
    refuse(&why, "this millrace was built without crawl: install libcurl, Gumbo and LMDB "
                 "(libcurl4-openssl-dev, libgumbo-dev and liblmdb-dev), and build it again with "
                 "-DMILLRACE_CRAWL=ON");
    return speak_for_all(&why, true);
}
