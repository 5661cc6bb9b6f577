/* A kernel's counts, from when the probes make them until they are written to the trace. */
#ifndef EMULATOR_PROBES_TALLY_H
#define EMULATOR_PROBES_TALLY_H

#include "emulator/execute/access.h"

enum {
    SECTOR_BYTES = 32
};

/* What one request cost. */
struct cost {
    uint32_t actual; /* sectors or wavefronts */
    uint32_t ideal;
};

/* The last request at a site, whose cost most of the next ones share. */
struct memo {
    uint64_t pattern;
    uint32_t phase; /* the base, modulo the period of the cost */
    struct cost cost;
};

struct site_tally {
    struct trace_site_counts counts;
    double reused; /* fractions of a sector add up here */
    struct memo memo;
};

struct tally {
    struct engine_kernel *kernel;
    uint64_t launches;
    struct map shapes;                  /* to struct trace_kernel_counts */
    struct trace_kernel_counts *launch; /* the running launch adds to this one */
    struct site_tally **sites;          /* two for each: a generic access may reach both spaces */
    struct recent_sectors *recent_sectors;
};

static inline uint64_t *metrics_of(const struct warp *warp)
{
    return warp->launch->kernel->tally->launch->metrics;
}

/* NULL only if the site cannot reach the space. A branch's is under any space but shared. */
static inline struct site_tally *tally_of(const struct warp *warp, const struct site *site,
                                          enum ptx_space space)
{
    return warp->launch->kernel->tally->sites[2 * site->index + (space == PTX_SHARED)];
}

/* requests.c. Counts a request to global or shared memory, of `bytes` a lane. Moving all its
 * addresses by a multiple of `period` must not change what `measure` gives. */
struct cost count_request(struct warp *warp, const struct access *access, uint32_t period,
                          struct cost (*measure)(const struct access *access));

/* reuse.c */
size_t recent_sectors_size(void);
void count_reuse(struct warp *warp, const struct access *access, struct cost cost);

#endif
