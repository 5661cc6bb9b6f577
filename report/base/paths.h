/* Paths as the outputs show them. */
#ifndef REPORT_BASE_PATHS_H
#define REPORT_BASE_PATHS_H

#include "report/base/memory.h"

/* The rest of a path that lies in the folder, or NULL. `folder` has no links, and may be NULL. */
const char *path_below(struct arena *arena, const char *folder, const char *path);

#endif
