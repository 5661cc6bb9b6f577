/* What keeps the loader from putting the shim into a program. */
#ifndef REPORT_CLI_OBSTACLES_H
#define REPORT_CLI_OBSTACLES_H

#include "report/base/memory.h"

struct obstacle {
    const char *why; /* NULL if there is none, or the program cannot be read */
    const char *remedy;
};

/* `program` is looked up as a shell would. */
struct obstacle obstacle_to_preloading(struct arena *arena, const char *program);

#endif
