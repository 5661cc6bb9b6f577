/* Ranges that earlier work touched, indexed by address. A zeroed struct is empty. */
#ifndef REPORT_MODEL_TOUCHES_H
#define REPORT_MODEL_TOUCHES_H

#include "report/model/footprints.h"

struct touch {
    struct trace_range range;
    uintptr_t lane;  /* work in one lane is ordered, so a touch replaces an equal, earlier one */
    uint64_t number; /* larger for later work */
    const struct site *site;
    uint64_t flags; /* of its footprint */
    bool is_in_graph;
};

struct touches {
    LIST(struct touch_node) nodes;
    uint32_t roots[2]; /* for reads, which need not be compared with reads, and for the rest */
    uint64_t steps;    /* that searches have taken */
};

/* The touch is good until the index changes. */
typedef void touch_visitor(void *context, const struct touch *earlier);
typedef bool touch_filter(void *context, const struct touch *touch);

void touches_add(struct touches *touches, const struct touch *touch);

/* Visits those that may conflict with the range: their spans overlap, and not both only read. */
void touches_search(struct touches *touches, const struct trace_range *range, touch_visitor *visit,
                    void *context);

/* Drops those that the filter rejects. The last of several such calls must be followed by the next
 * function, before any other. */
void touches_keep(struct touches *touches, touch_filter *keep, void *context);
void touches_index(struct touches *touches);

void touches_clear(struct touches *touches);
void touches_free(struct touches *touches);

#endif
