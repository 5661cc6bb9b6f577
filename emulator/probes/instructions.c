/* How many PTX instructions ran, on how many lanes. */
#include "emulator/probes/probe.h"
#include "emulator/probes/tally.h"

static void on_worker_end(struct worker *worker, const struct probe_states *states)
{
    (void)states;
    const struct engine_kernel *kernel = worker->launch->kernel;
    uint64_t *metrics = kernel->tally->launch->metrics;
    for (size_t i = 0; i < kernel->stretch_count; i++) {
        const struct stretch *stretch = kernel->stretches[i];
        struct stretch_counts counts = worker->stretch_counts[i];
        metrics[TRACE_WARP_INSTRUCTIONS] += stretch->statements * counts.runs;
        metrics[TRACE_THREAD_INSTRUCTIONS] += stretch->statements * counts.threads;
        metrics[TRACE_THREAD_INSTRUCTIONS_PREDICATED_ON] += stretch->statements * counts.threads;
        metrics[TRACE_FP64_THREAD_INSTRUCTIONS] += stretch->fp64_statements * counts.threads;
    }
}

static bool hears(const struct site *site, enum ptx_space space, bool is_resting)
{
    (void)is_resting;
    return space == PTX_LOCAL && site->merged_bytes != 0;
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    (void)states;
    metrics_of(warp)[access->site->kind == SITE_LOAD ? TRACE_LOCAL_LOAD_REQUESTS
                                                     : TRACE_LOCAL_STORE_REQUESTS]++;
}

const struct probe instruction_probe = {
    .hears = hears, .on_worker_end = on_worker_end, .on_access = on_access};
