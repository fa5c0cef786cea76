/* What stands for millrace kv in a build without its dependencies. */
#include "apps/millrace/commands.h"
#include "apps/millrace/tool.h"

int kv_main(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    failure why = {0};
    refuse(&why, "this millrace was built without kv: install LMDB and libevent (liblmdb-dev and "
                 "libevent-dev), and build it again with -DMILLRACE_KV=ON");
    return tool_finish(&why);
}
