/* The tools of the millrace program. */
#ifndef APPS_MILLRACE_COMMANDS_H
#define APPS_MILLRACE_COMMANDS_H

#include "apps/tool.h"

extern const tool_spec CAT_TOOL, GEN_TOOL, INFO_TOOL, VALIDATE_TOOL;

#endif
