/* Questions about source files, answered from the seal or else from the disk. `file` may
 * be NULL. */
#ifndef REPORT_SYMBOLS_SOURCES_H
#define REPORT_SYMBOLS_SOURCES_H

#include "report/symbols/seal.h"

struct sources {
    struct arena *arena;
    struct seal *seal;
    struct map files; /* path -> its contents */
};

bool sources_is_glue(struct sources *sources, const char *file);

/* See symbols_source_line(). */
const char *sources_line(struct sources *sources, const char *file, unsigned line,
                         uint64_t built_ns);

#endif
