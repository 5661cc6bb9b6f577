/* Shared memory: the passes through the 32 banks that each request needs. */
#include "emulator/checks/costs/repeats.h"
#include "emulator/checks/costs/samples.h"
#include "emulator/checks/costs/tally.h"

enum {
    BANKS = 32,
    WORD_BYTES = 4,
    WIDEST_ELEMENT_BYTES = 16,
    MOST_SAMPLES = 64, /* of a load group */
};

/* Whether every active lane shares its address with lane ^ distance, or that lane is inactive. */
static bool is_paired(const struct access *access, unsigned distance)
{
    FOR_EACH_LANE_IN (lane, access->lanes)
        if (access->lanes >> (lane ^ distance) & 1 &&
            access_address(access, lane) != access_address(access, lane ^ distance))
            return false;
    return true;
}

/* A request is served in phases of 128 bytes' worth of lanes; twice as many lanes for a load whose
 * lanes come in pairs. */
static unsigned lanes_per_phase(const struct access *access, unsigned element_bytes)
{
    unsigned lanes = BANKS * WORD_BYTES / element_bytes;
    if (lanes < WARP_SIZE && access->site->kind == SITE_LOAD &&
        (is_paired(access, 1) || is_paired(access, 2)))
        lanes *= 2;
    return lanes;
}

/* The most distinct elements in one bank. Being aligned, two elements share all banks or none. */
VECTORISED static uint32_t deepest_bank(const struct access *access, uint32_t lanes,
                                        unsigned element_bytes)
{
    uint32_t elements[WARP_SIZE], repeats[WARP_SIZE] = {0}, depths[BANKS] = {0}, deepest = 0;
    unsigned shift = __builtin_ctz(element_bytes), groups = BANKS * WORD_BYTES / element_bytes;
    for (size_t lane = 0; lane < WARP_SIZE; lane++)
        elements[lane] = access_address(access, lane) >> shift;
    if (!access->pattern->is_rising || access->pattern->bytes < element_bytes)
        count_earlier_equals(elements, lanes, repeats);
    FOR_EACH_LANE_IN (lane, lanes) {
        uint32_t depth = depths[elements[lane] & (groups - 1)] += repeats[lane] == 0;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static unsigned element_bytes_of(const struct probe_site *site)
{
    return site->merged_bytes < WORD_BYTES ? WORD_BYTES : site->merged_bytes;
}

/* A merged access is aligned, so dividing the address of any part of it gives its element. */
struct cost measure_wavefronts(const struct access *access)
{
    unsigned element_bytes = element_bytes_of(access->site);
    unsigned width = lanes_per_phase(access, element_bytes);
    struct cost cost = {0};
    for (unsigned first = 0; first < WARP_SIZE; first += width) {
        uint32_t lanes = access->lanes & ALL_LANES >> (WARP_SIZE - width) << first;
        cost.actual += deepest_bank(access, lanes, element_bytes);
        cost.ideal += lanes != 0;
    }
    return cost;
}

static bool wants_access(const struct probe_site *site, enum ptx_space space)
{
    return space == PTX_SHARED && site->merged_bytes != 0;
}

static __attribute__((noinline)) void count_any(struct warp *warp, const struct access *access)
{
    if (warp->block->sample)
        sample_shared_access(warp, access);
    count_request(warp, access, element_bytes_of(access->site), measure_wavefronts);
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    (void)states;
    struct site_tally *tally = warp->worker->tally->sites[2 * access->site->index + 1];
    if (tally && !warp->block->sample &&
        tally->last.key == request_key(access, element_bytes_of(access->site)))
        tally->repeats++;
    else
        count_any(warp, access);
}

/* A group's last costs, and how often they came again without being added to its sites. */
struct group_memo {
    uint64_t key;
    uint64_t repeats;
    uint32_t threads;
    uint32_t samples;
    struct cost costs[];
};

struct group_memos {
    struct group_memo **by_first_site;
};

static void add_repeats(struct worker *worker, const struct load_group *group,
                        struct group_memo *memo)
{
    for (size_t i = 0; memo->repeats && i < group->count; i++) {
        const struct probe_site *site = group->members[i]->site;
        if (site->merged_bytes == 0)
            continue;
        struct site_counts *counts = &worker->tally->sites[2 * site->index + 1]->counts;
        counts->requests += memo->repeats;
        counts->threads += memo->repeats * memo->threads;
        counts->actual += memo->repeats * memo->costs[i].actual;
        counts->ideal += memo->repeats * memo->costs[i].ideal;
    }
    memo->repeats = 0;
}

static void count_members(struct warp *warp, const struct access *first,
                          const struct load_group *group, struct group_memo *memo)
{
    memo->threads = count_lanes(first->lanes);
    for (size_t i = 0; i < group->count; i++) {
        struct access access = access_of_member(first, group->members[i]);
        if (access.site->merged_bytes != 0)
            memo->costs[i] =
                count_request(warp, &access, element_bytes_of(access.site), measure_wavefronts);
    }
}

static void sample_members(const struct warp *warp, const struct access *first,
                           const struct load_group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        struct access access = access_of_member(first, group->members[i]);
        sample_shared_access(warp, &access);
    }
}

static bool on_load_group(struct warp *warp, const struct probe_states *states,
                          const struct access *first, const struct load_group *group)
{
    struct group_memo **memo =
        &((struct group_memos *)states->worker)->by_first_site[first->site->index];
    uint64_t key = first->pattern->id + 2 * (first->base % WIDEST_ELEMENT_BYTES);
    if (!*memo)
        *memo = arena_allocate(&warp->worker->arena,
                               sizeof **memo + group->count * sizeof(struct cost));
    if (warp->block->sample && (*memo)->samples++ < MOST_SAMPLES)
        sample_members(warp, first, group);
    if ((*memo)->key == key) {
        (*memo)->repeats++;
        return true;
    }
    add_repeats(warp->worker, group, *memo);
    count_members(warp, first, group, *memo);
    (*memo)->key = key;
    return true;
}

static void on_worker_begin(struct worker *worker, const struct probe_states *states)
{
    ((struct group_memos *)states->worker)->by_first_site =
        arena_allocate(&worker->arena, worker->launch->kernel->site_count * sizeof(void *));
}

/* Before the tally's own. */
static void on_worker_end(struct worker *worker, const struct probe_states *states)
{
    const struct engine_kernel *kernel = worker->launch->kernel;
    struct group_memo **memos = ((struct group_memos *)states->worker)->by_first_site;
    for (size_t i = 0; i < kernel->site_count; i++)
        if (memos[i])
            add_repeats(worker, kernel->sites[i]->group, memos[i]);
}

const struct probe wavefront_probe = {
    .worker_state_size = sizeof(struct group_memos),
    .wants_access = wants_access,
    .on_worker_begin = on_worker_begin,
    .on_worker_end = on_worker_end,
    .on_access = on_access,
    .on_load_group = on_load_group,
};
