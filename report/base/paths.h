/* How one path relates to another. */
#ifndef REPORT_BASE_PATHS_H
#define REPORT_BASE_PATHS_H

#include <stdbool.h>

#include "report/base/memory.h"

/* The rest of a path that lies in the folder, or NULL. `folder` has no links, and may be NULL. */
const char *path_below(struct arena *arena, const char *folder, const char *path);

/* Whether its last parts, after at least one slash, are these. */
bool path_ends_with(const char *path, const char *parts);

#endif
