/* The boxes of a timeline. When there are too many, neighbours of one row and kind are merged. */
#ifndef REPORT_PICTURES_SPANS_H
#define REPORT_PICTURES_SPANS_H

#include "report/model/sites.h"

#define MOST_ROWS 14

/* page/history.js has the same order. */
enum span_kind {
    SPAN_KERNEL,
    SPAN_COPY,
    SPAN_OTHER,
    SPAN_WAIT,
    SPAN_MEMORY,
    SPAN_KIND_COUNT,
};

struct span {
    unsigned row;
    enum span_kind kind;
    uint64_t start, end;     /* calls' numbers or nanoseconds, below 2^63 */
    const struct site *site; /* of a call; else NULL */
    const char *label;       /* of a GPU's activity; else NULL */

    /* Set by spans_add(). A merged span names what most of its parts were, if there is such. */
    uint64_t count, busy, lead;
};

/* A zeroed one is empty. */
struct spans {
    LIST(struct span) list;
    unsigned shift;                            /* starts that agree above this bit are merged */
    size_t latest[MOST_ROWS][SPAN_KIND_COUNT]; /* an index, plus one */
};

void spans_add(struct spans *spans, struct span span);

/* Puts "spans", "subjects" and "extent". Starts count from the earliest if `is_timed`. */
void spans_put(const struct spans *spans, bool is_timed, json_t *object);

#endif
