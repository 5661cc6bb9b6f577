/* A baseline is an earlier JSON report. Every version-1 report must stay usable as one. */
#ifndef REPORT_HIDING_BASELINE_H
#define REPORT_HIDING_BASELINE_H

#include "report/model/finding.h"

#define BASELINE_MOST_BYTES (512 << 20)

/* A zeroed one is none. */
struct baseline {
    const char *path;
    json_t *findings; /* those that it shows, and those that its own baseline hid */
    json_t *kernels;
    struct arena arena;
};

/* Takes any bytes. Returns NULL, or a message that names `path`. */
const char *baseline_parse(struct baseline *baseline, const char *path, const char *bytes,
                           size_t size);

/* Complains and returns false on failure. */
bool baseline_read(struct baseline *baseline, const char *path);

/* Marks the known ones among report->findings as hidden, and sets report->comparison. */
void baseline_compare(const struct baseline *baseline, struct report *report);

void baseline_free(struct baseline *baseline);

#endif
