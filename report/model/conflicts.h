/* Pairs of operations that touch the same bytes, one writing, with nothing to order them. */
#ifndef REPORT_MODEL_CONFLICTS_H
#define REPORT_MODEL_CONFLICTS_H

#include "report/model/touches.h"

struct conflict_side {
    const struct site *site;
    enum trace_use use;
    bool is_in_graph;
    bool is_on_legacy_stream;
};

/* The first of those between two sites, in either order. */
struct conflict {
    struct conflict_side earlier, later;
    bool is_within_graph;
    bool is_certain; /* else it is unknown which bytes of its range one side touches */
    uint64_t count;

    const struct site *allocated_by; /* NULL if no recorded call did; then the rest is 0 */
    enum trace_memory memory;
    uint64_t offset, object_bytes;
};

struct conflicts {
    struct table pairs; /* struct conflict */
    bool forgot_work;   /* for lack of room, and it might have conflicted */
    bool skipped_graph; /* too large to check within */
};

struct conflicts *conflicts_of(struct process *process);

/* The rest is shared by the search across streams and that within a graph. */

/* The latest touch that conflicts with a node of work and is not ordered before it. */
struct clash {
    struct touch earlier; /* without a site if there is none */
    struct trace_range range;
    uint64_t address;
    bool is_certain;
};

struct clash clash_find(struct touches *touches, const struct work_node *node,
                        touch_filter *is_ordered, void *context);

/* Adds the conflict, or counts it. The result is the new one, to be completed; else NULL. */
struct conflict *clash_note(struct process *process, const struct clash *clash,
                            const struct work_node *node);

/* Adds the node's ranges, like `model`. */
void clash_remember(struct touches *touches, const struct work_node *node, struct touch model);

void conflicts_find_in_graph(struct process *process, struct work graph);

#endif
