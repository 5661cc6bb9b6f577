/* Where warpcheck's own libraries are: in lib/, beside the folder of this command. */
#ifndef REPORT_CLI_LIBRARIES_H
#define REPORT_CLI_LIBRARIES_H

#include "report/base/memory.h"

#define SHIM_NAME "libwarpcheck.so"

/* Complains and returns NULL if the command cannot find itself. */
const char *libraries_folder(struct arena *arena);

#endif
