#include <millrace/types.h>

const char *mr_version(void)
{
    return MILLRACE_VERSION;
}
