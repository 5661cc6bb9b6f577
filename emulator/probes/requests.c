/* What the sector and wavefront probes share: adding a request to its site and to its kernel. */
#include "emulator/probes/tally.h"

/* The distance that most neighbouring lanes keep, so that the step between the rows of a narrow
 * block does not hide it. */
static int64_t stride_of(const struct access *access)
{
    int64_t strides[WARP_SIZE];
    size_t count = 0;
    unsigned before = first_lane(access->lanes);
    FOR_EACH_LANE_IN (lane, access->lanes & (access->lanes - 1)) {
        int64_t distance = (int64_t)(access_address(access, lane) - access_address(access, before));
        int64_t gap = lane - before;
        strides[count++] = distance % gap == 0 ? distance / gap : 0;
        before = lane;
    }
    for (size_t candidate = 0; candidate < count; candidate++) {
        size_t votes = 0;
        for (size_t i = 0; i < count; i++)
            votes += strides[i] == strides[candidate];
        if (4 * votes >= 3 * count)
            return strides[candidate];
    }
    return 0;
}

static void add_to_kernel(uint64_t *metrics, const struct access *access, struct cost cost,
                          unsigned threads)
{
    bool is_shared = access->space == PTX_SHARED;
    if (access->site->kind == SITE_ATOMIC) {
        metrics[is_shared ? TRACE_SHARED_ATOMIC_REQUESTS : TRACE_GLOBAL_ATOMIC_REQUESTS]++;
        return;
    }
    /* Each kind of access has the same four metrics, in the same order. */
    if (access->site->kind == SITE_LOAD)
        metrics += is_shared ? TRACE_SHARED_LOAD_REQUESTS : TRACE_GLOBAL_LOAD_REQUESTS;
    else
        metrics += is_shared ? TRACE_SHARED_STORE_REQUESTS : TRACE_GLOBAL_STORE_REQUESTS;
    metrics[TRACE_GLOBAL_LOAD_REQUESTS]++;
    metrics[TRACE_GLOBAL_LOAD_SECTORS] += cost.actual;
    metrics[TRACE_GLOBAL_LOAD_IDEAL_SECTORS] += cost.ideal;
    metrics[TRACE_GLOBAL_LOAD_BYTES] += threads * access->site->merged_bytes;
}

struct cost count_request(struct warp *warp, const struct access *access, uint32_t period,
                          struct cost (*measure)(const struct access *access))
{
    struct site_tally *tally = tally_of(warp, access->site, access->space);
    struct trace_site_counts *counts = &tally->counts;
    struct memo *memo = &tally->memo;
    uint32_t phase = access->base & (period - 1);
    if (memo->pattern != access->pattern->id || memo->phase != phase) {
        memo->pattern = access->pattern->id;
        memo->phase = phase;
        memo->cost = measure(access);
    }
    struct cost cost = memo->cost;
    if (cost.actual > counts->worst) {
        counts->worst = cost.actual;
        counts->stride = stride_of(access);
    }
    unsigned threads = count_lanes(access->lanes);
    counts->requests++;
    counts->threads += threads;
    counts->actual += cost.actual;
    counts->ideal += cost.ideal;
    add_to_kernel(metrics_of(warp), access, cost, threads);
    return cost;
}
