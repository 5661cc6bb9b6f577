/* Suppression files: lines of RULE:PATTERN. The format, in docs/ci.md, must never narrow. */
#ifndef REPORT_HIDING_SUPPRESSIONS_H
#define REPORT_HIDING_SUPPRESSIONS_H

#include "report/model/finding.h"

#define SUPPRESSIONS_MOST_BYTES (1 << 20)
#define SUPPRESSIONS_MOST_LINE_BYTES 4096

struct suppression {
    const char *origin;      /* FILE:LINE */
    const struct rule *rule; /* NULL: every rule */
    const char *pattern;     /* without spaces, and without a closing :LINE */
    unsigned source_line;    /* that LINE, or 0 */
};

/* A zeroed one is empty. */
struct suppressions {
    LIST(const struct suppression *) list;
    struct map verdicts;
    struct arena arena;
};

/* Adds the lines of any bytes. Returns NULL, or a message that names `file` and the line. */
const char *suppressions_parse(struct suppressions *suppressions, const char *file,
                               const char *bytes, size_t size);

/* Complains and returns false on failure. */
bool suppressions_read(struct suppressions *suppressions, const char *path);

/* Where something happened. Any part may be absent. */
struct occurrence {
    const struct rule *rule;
    struct location_list host_stack, device_stack;
    const char *kernel, *mangled_kernel;
};

/* The first line that matches, or NULL. */
const struct suppression *suppressions_match(struct suppressions *suppressions,
                                             const struct occurrence *occurrence);

void suppressions_free(struct suppressions *suppressions);

#endif
