/* TRACE_LANES: what one warp's lanes did at an instruction, as an example for the page to draw.
 * The rules of records.h hold. Of several for one kernel, instruction and kind, any will do. */
#ifndef TRACE_LANES_H
#define TRACE_LANES_H

#include "trace/records.h"

enum {
    TRACE_LANE_COUNT = 32,
    TRACE_MOST_SPLITS = 12,
};

struct trace_lanes {
    uint64_t kernel;      /* text */
    uint64_t instruction; /* these two as in trace_site_counts */
    uint64_t kind;
    uint64_t block; /* counted along x, then y, then z */
    uint64_t warp;

    /* An access: the costliest request. */
    uint64_t active; /* a mask */
    uint64_t lane_bytes;
    uint64_t actual; /* sectors or wavefronts */
    uint64_t ideal;

    /* A branch: how many of the warp's first splits `values` holds. */
    uint64_t splits;

    /* Each lane's address. For a branch, each split: the active lanes << 32 | those that jump. */
    uint64_t values[TRACE_LANE_COUNT];
};

#endif
