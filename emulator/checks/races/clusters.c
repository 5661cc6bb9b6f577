/* The order that a cluster's barrier gives, and the lifetime of a block's shared memory. */
#include "emulator/checks/races/races.h"
#include "trace/sharing_defects.h"

void cluster_on_arrive(struct warp *warp, const struct probe_states *states, bool releases)
{
    struct warp_clock *clock = states->warp;
    struct clock_pool *pool = pool_of(states);
    struct vector_clock **arriving = &race_block_of(first_of_cluster(warp->block))->arriving;
    if (releases)
        clock_gather_past(pool, clock, warp->lanes, arriving);
    else
        clock_gather(pool, clock, warp->lanes, RELEASED + reach_of(clock->block, SCOPE_CLUSTER),
                     arriving);
    vector_clock_add_channel(pool, arriving, clock->block->number, CHANNEL_OF_START, 1);
}

void cluster_on_release(struct block *first, const struct probe_states *states)
{
    (void)first;
    struct race_block *own = states->block;
    vector_clock_add(pool_of(states), &own->arrived, own->arriving);
    vector_clock_clear(pool_of(states), &own->arriving);
}

void cluster_on_wait(struct warp *warp, const struct probe_states *states)
{
    shared_before_learning(warp->block, states, 1U << warp->index);
    clock_learn(pool_of(states), states->warp, warp->lanes, KNOWN,
                race_block_of(first_of_cluster(warp->block))->arrived);
}

static void report(const struct launch *launch, struct party at, const struct frame *frame,
                   uint64_t address, uint32_t cause)
{
    bool is_own = cause == TRACE_RACE_OUTLIVES_BLOCK;
    defect_note(launch,
                &(struct kernel_defect){.kind = TRACE_DEFECT_RACE +
                                                (is_own ? TRACE_SAME_THREAD : TRACE_SAME_GRID),
                                        .at = at,
                                        .frame = frame,
                                        .space = TRACE_SPACE_SHARED,
                                        .address = address,
                                        .details.race.cause = cause});
}

void cluster_check_start(struct warp *warp, const struct probe_states *states,
                         const struct access *access)
{
    const struct probe_site *site = access->site;
    unsigned lane = first_lane(site->async ? warp->lanes : access->lanes);
    if (!clock_mentions(states->warp, lane, access_owner(access)->number))
        report(warp->launch, party_accessing(warp, lane, site), warp->path->frame, access->base,
               TRACE_RACE_PEER_NOT_STARTED);
}

/* `known` is what any of the block's threads knew when it exited. */
static void check_exit(const struct block *block, const struct vector_clock *known,
                       const struct access_record *record, uint64_t address)
{
    const struct probe_site *site = block->launch->kernel->sites[record->site];
    bool is_own = record->block == block->number;
    /* A wait sees a relaxed arrival, though it orders nothing. */
    if ((is_own && !record->is_async) || site->async >= ASYNC_PRODUCT ||
        (site->is_mbarrier && !releases(site->ordering.semantics)))
        return;
    for (uint64_t rest = record->bytes; rest;
         rest &= ~low_bits(record_thread_end(record, __builtin_ctzll(rest)))) {
        unsigned offset = __builtin_ctzll(rest);
        if (record->is_async
                ? record->time < vector_clock_channel(known, record->block, record->channel)
                : vector_clock_covers(known, event_at(record, offset)))
            continue;
        report(block->launch, party_of(block->launch, record, offset), NULL, address + offset,
               is_own ? TRACE_RACE_OUTLIVES_BLOCK : TRACE_RACE_PEER_EXITED);
        return;
    }
}

void shared_on_block_end(struct block *block, const struct probe_states *states)
{
    const struct race_block *own = states->block;
    if (!outlasts_barriers(block->launch, states) || !own->recorded_zones)
        return;
    struct vector_clock *known = NULL;
    for (size_t i = 0; i < own->clock.warp_count; i++)
        clock_gather(pool_of(states), own->clock.warps[i], ALL_LANES, KNOWN, &known);
    for (uint64_t address = 0; address < block->launch->shared_bytes; address += LINE_BYTES) {
        const struct line *line = &own->lines[address / LINE_BYTES];
        for (size_t i = 0; i < line->count; i++)
            check_exit(block, known, &line->records[i], address);
    }
    vector_clock_clear(pool_of(states), &known);
}
