/* How many PTX instructions ran, on how many lanes. */
#include "emulator/probes/probe.h"
#include "emulator/probes/tally.h"

static void on_stretch(struct warp *warp, const struct probe_states *states,
                       const struct stretch *stretch)
{
    (void)states;
    uint64_t *metrics = metrics_of(warp), threads = count_lanes(warp->lanes);
    metrics[TRACE_WARP_INSTRUCTIONS] += stretch->statements;
    metrics[TRACE_THREAD_INSTRUCTIONS] += stretch->statements * threads;
    metrics[TRACE_THREAD_INSTRUCTIONS_PREDICATED_ON] += stretch->statements * threads;
    metrics[TRACE_FP64_THREAD_INSTRUCTIONS] += stretch->fp64_statements * threads;
}

static void on_branch(struct warp *warp, const struct probe_states *states, const struct site *site,
                      uint32_t taken)
{
    (void)states;
    if (site && !site->statement->guard)
        return;
    uint32_t guarded_off = site ? warp->lanes & ~taken : taken;
    metrics_of(warp)[TRACE_THREAD_INSTRUCTIONS_PREDICATED_ON] -= count_lanes(guarded_off);
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    (void)states;
    if (access->space == PTX_LOCAL && access->site->merged_bytes != 0)
        metrics_of(warp)[access->site->kind == SITE_LOAD ? TRACE_LOCAL_LOAD_REQUESTS
                                                         : TRACE_LOCAL_STORE_REQUESTS]++;
}

const struct probe instruction_probe = {
    .on_stretch = on_stretch, .on_branch = on_branch, .on_access = on_access};
