/* How the process was started, noted before the program can change its directory or environment. */
#ifndef PRELOAD_ORIGIN_H
#define PRELOAD_ORIGIN_H

#include <stddef.h>

#include "trace/job.h"

struct origin {
    const char *directory;
    const char *shim;    /* absolute, with links resolved */
    const char *options; /* this and the next may be NULL */
    const char *run;
    struct job job;
};

void origin_note(void);
const struct origin *origin(void);

/* The path of a file that is installed relative to the shim. */
void origin_path_beside_shim(char *path, size_t size, const char *relative);

#endif
