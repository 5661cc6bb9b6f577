/* The fast path for shared memory. Between two barriers most kernels only read a part of it, add to
 * it by atomics, or write it a warp to a zone. Such accesses cannot race yet, so they are only
 * listed, and the next barrier drops the list. Where zones do not tell, the owners of their words
 * may. */
#include <string.h>

#include "emulator/checks/common/probe_list.h"
#include "emulator/checks/races/races.h"

enum {
    ZONES = 64,
    FIRST_DEFERRED = 256,
    MOST_DEFERRED = 1 << 14,
};

static void drop_patterns(struct race_block *block)
{
    memset(block->patterns, 0, sizeof block->patterns);
    block->pattern_count = 0;
}

static void forget(struct race_block *block, const struct launch *launch)
{
    size_t zone_lines = ((size_t)1 << block->zone_shift) / LINE_BYTES;
    for (uint64_t zones = block->recorded_zones; zones; zones &= zones - 1) {
        struct line *lines = &block->lines[__builtin_ctzll(zones) * zone_lines];
        for (size_t i = 0; i < zone_lines; i++)
            lines[i].saturated = lines[i].count = 0;
    }
    block->read_zones = block->written_zones = block->deferred_zones = block->recorded_zones = 0;
    block->summed_zones = block->deferred_count = block->claimed_count = block->informed_warps = 0;
    owners_forget(&block->owners, launch);
    /* To run out of them later would cost the recording of all that is deferred. */
    if (block->pattern_count > KEPT_PATTERNS / 2)
        drop_patterns(block);
}

void shared_begin_block(struct block *block, const struct probe_states *states)
{
    struct race_block *own = states->block;
    uint32_t bytes = block->launch->shared_bytes;
    while ((uint64_t)ZONES << own->zone_shift < bytes || 1U << own->zone_shift < LINE_BYTES)
        own->zone_shift++;
    forget(own, block->launch);
    if (own->pending_race_zones)
        memset(own->pending_races, 0, bytes / LINE_BYTES * sizeof *own->pending_races);
    own->pending_race_zones = 0;
    own->copying_warp = NULL;
}

static struct line *lines_of(struct race_block *block, struct worker *worker)
{
    if (!block->lines)
        block->lines = arena_allocate(&worker->arena, ((size_t)ZONES << block->zone_shift) /
                                                          LINE_BYTES * sizeof *block->lines);
    return block->lines;
}

static void record(struct block *block, const struct probe_states *states,
                   const struct deferred *deferred, const struct probe_site *site)
{
    struct race_block *own = states->block;
    struct warp_clock *clock = own->clock.warps[deferred->warp];
    /* The clock is put back to what it was then. */
    uint32_t synced_at = clock->synced_at;
    bool has_views = own->clock.has_views;
    clock->synced_at = deferred->synced_at;
    own->clock.has_views &= outlasts_barriers(block->launch, states) ||
                            (own->informed_warps >> deferred->warp & 1 &&
                             deferred >= own->deferred + own->informed_from[deferred->warp]);
    request_record(
        &(struct request){.states = states,
                          .warp = &block->warps[deferred->warp],
                          .clock = clock,
                          .owner = block,
                          .site = site,
                          .space = PTX_SHARED,
                          .base = deferred->base + (deferred->is_group ? site->group_distance : 0),
                          .pattern = deferred->pattern,
                          .time = deferred->time,
                          .lines = lines_of(own, block->worker),
                          .hides_views = has_views});
    clock->synced_at = synced_at;
    own->clock.has_views = has_views;
}

static void record_deferred(struct block *block, const struct probe_states *states)
{
    struct race_block *own = states->block;
    for (size_t i = 0; i < own->deferred_count; i++) {
        const struct deferred *deferred = &own->deferred[i];
        const struct probe_site *site = block->launch->kernel->sites[deferred->site];
        record(block, states, deferred, site);
        for (size_t member = 1; deferred->is_group && member < site->group->count; member++)
            record(block, states, deferred, site->group->members[member]->site);
    }
    own->recorded_zones |= own->deferred_zones;
    own->deferred_zones = own->summed_zones = own->deferred_count = own->claimed_count = 0;
    FOR_EACH_LANE_IN (warp, own->informed_warps)
        own->informed_from[warp] = 0;
}

void shared_before_learning(struct block *block, const struct probe_states *states, uint32_t warps)
{
    struct race_block *own = states->block;
    bool has_informed_ones = outlasts_barriers(block->launch, states);
    FOR_EACH_LANE_IN (warp, warps & own->informed_warps) {
        for (uint32_t i = own->informed_from[warp]; i < own->deferred_count; i++)
            has_informed_ones |= own->deferred[i].warp == warp;
    }
    if (has_informed_ones && own->deferred_count)
        record_deferred(block, states);
    FOR_EACH_LANE_IN (warp, warps)
        own->informed_from[warp] = own->deferred_count;
    own->informed_warps |= warps;
}

/* Whether a record still matters once all of its block have met: an operation that may be in
 * flight, or a write that no proxy fence is known to follow. */
static bool outlasts_barrier(const struct block *block, const struct probe_states *states,
                             const struct access_record *record)
{
    const struct race_block *own = states->block;
    const struct vector_clock *known = own->clock.view.parts[KNOWN];
    if (record->is_async)
        return vector_clock_channel(known, record->block, record->channel) <= record->time;
    const struct probe_site *site = block->launch->kernel->sites[record->site];
    if (!((const struct kernel_facts *)states->kernel)->has_async_shared_reads)
        return false;
    if (!async_needs_fence(site))
        return site->copy_role == COPY_STARTS;
    for (uint64_t rest = record->bytes; rest;
         rest &= ~low_bits(record_thread_end(record, __builtin_ctzll(rest))))
        if (!vector_clock_covers_fenced(known, event_at(record, __builtin_ctzll(rest))))
            return true;
    return false;
}

static void record_unfenced(struct block *block, const struct probe_states *states)
{
    struct race_block *own = states->block;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < own->deferred_count; i++) {
        const struct deferred *deferred = &own->deferred[i];
        struct access_record write = {
            .bytes = 1, .block = own->clock.number, .time = deferred->time, .site = deferred->site};
        bool outlasts = false;
        FOR_EACH_LANE_IN (lane, block->launch->kernel->sites[write.site]->kind == SITE_LOAD
                                    ? 0
                                    : deferred->pattern->lanes) {
            write.thread = deferred->warp * WARP_SIZE + lane;
            outlasts = outlasts || outlasts_barrier(block, states, &write);
        }
        if (outlasts)
            own->deferred[kept++] = *deferred;
    }
    own->deferred_count = kept;
    own->deferred_zones = kept ? own->deferred_zones : 0;
    record_deferred(block, states);
}

/* In a cluster nothing is dropped, as a peer may come at any time. */
void shared_pass_barrier(struct block *block, const struct probe_states *states)
{
    struct race_block *own = states->block;
    if (!outlasts_barriers(block->launch, states))
        forget(own, block->launch);
    if (!outlasts_barriers(block->launch, states) || block->launch->cluster_blocks > 1)
        return;
    record_unfenced(block, states);
    size_t zone_lines = ((size_t)1 << own->zone_shift) / LINE_BYTES;
    uint64_t zones = own->recorded_zones;
    own->read_zones = own->written_zones = own->recorded_zones = 0;
    for (; zones; zones &= zones - 1) {
        struct line *line = &own->lines[__builtin_ctzll(zones) * zone_lines],
                    *end = line + zone_lines;
        for (; line < end; line++) {
            unsigned count = line->count;
            line->saturated = line->count = 0;
            for (const struct access_record *at = line->records; count > 0; count--, at++) {
                if (!outlasts_barrier(block, states, at))
                    continue;
                *(role_writes(at->role) ? &own->written_zones : &own->read_zones) |= zones & -zones;
                line->records[line->count++] = *at;
            }
        }
    }
    own->recorded_zones = own->read_zones | own->written_zones;
}

static const struct pattern *keep(struct warp *warp, const struct probe_states *states,
                                  const struct pattern *pattern)
{
    struct race_block *block = states->block;
    size_t index = pattern->id % PATTERN_SLOTS;
    for (; block->patterns[index]; index = (index + 1) % PATTERN_SLOTS)
        if (block->patterns[index]->id == pattern->id)
            return block->patterns[index];
    if (block->pattern_count == KEPT_PATTERNS) {
        record_deferred(warp->block, states);
        drop_patterns(block);
        index = pattern->id % PATTERN_SLOTS;
    }
    struct pattern **kept = &block->pattern_store[block->pattern_count++];
    if (!*kept)
        *kept = arena_allocate(&warp->worker->arena, sizeof **kept);
    **kept = *pattern;
    return block->patterns[index] = *kept;
}

static void make_room(struct warp *warp, const struct probe_states *states)
{
    struct race_block *block = states->block;
    if (block->deferred_capacity == MOST_DEFERRED) {
        record_deferred(warp->block, states);
        return;
    }
    block->deferred_capacity = block->deferred ? 4 * block->deferred_capacity : FIRST_DEFERRED;
    struct deferred *larger =
        arena_allocate(&warp->worker->arena, block->deferred_capacity * sizeof *larger);
    if (block->deferred)
        memcpy(larger, block->deferred, block->deferred_count * sizeof *larger);
    block->deferred = larger;
}

static inline void defer(const struct warp *warp, const struct probe_states *states,
                         const struct access *access, const struct pattern *kept, uint64_t zones)
{
    struct race_block *block = states->block;
    const struct warp_clock *clock = states->warp;
    block->deferred[block->deferred_count++] = (struct deferred){
        kept,        access->base, block->clock.now, clock->synced_at, access->site->index,
        warp->index, false};
    block->zones_before_last = block->deferred_zones;
    block->deferred_zones |= zones;
}

/* Whether the access cannot race with those that are deferred, nor in itself. */
static bool has_own_words(struct warp *warp, struct race_block *block, const struct access *access)
{
    struct probe_site *const *sites = warp->launch->kernel->sites;
    for (; block->claimed_count < block->deferred_count; block->claimed_count++) {
        const struct deferred *earlier = &block->deferred[block->claimed_count];
        const struct probe_site *site = sites[earlier->site];
        for (size_t i = 0; i < (earlier->is_group ? site->group->count : 1); i++)
            owners_claim(&block->owners, &warp->block->warps[earlier->warp], earlier->pattern,
                         earlier->base + (earlier->is_group
                                              ? site->group->members[i]->site->group_distance
                                              : 0),
                         site->kind != SITE_LOAD);
    }
    return owners_claim(&block->owners, warp, access->pattern, access->base,
                        access->site->kind != SITE_LOAD);
}

/* Atomics of one block do not race with each other, and order nothing unless they are observed. */
static bool defer_sum(struct warp *warp, const struct probe_states *states,
                      const struct access *access, uint64_t zones)
{
    const struct race_launch *launch = states->launch;
    struct race_block *block = states->block;
    const struct site_facts *facts = facts_at(states, access->site->index);
    uint64_t rivals = (block->read_zones | block->written_zones) & ~block->summed_zones;
    if (zones & (rivals | block->pending_race_zones) || facts->observes ||
        facts->breadth == CHANGED_BYTES || access->site->is_mbarrier || block->copying_warp ||
        !launch->uses_owners || !launch->defers)
        return false;
    const struct pattern *kept = keep(warp, states, access->pattern);
    if (block->deferred_count == block->deferred_capacity)
        make_room(warp, states);
    if (zones & block->recorded_zones)
        return false;
    defer(warp, states, access, kept, zones);
    block->written_zones |= zones;
    block->summed_zones |= zones;
    flags_access(warp, states, access);
    return true;
}

static __attribute__((noinline)) void access_slowly(struct warp *warp,
                                                    const struct probe_states *states,
                                                    const struct access *access, uint64_t zones)
{
    struct block *owner = access_owner(access);
    bool is_own = owner == warp->block;
    struct race_block *block = is_own ? states->block : race_block_of(owner);
    const struct probe_site *site = access->site;
    if (!is_own)
        cluster_check_start(warp, states, access);
    bool writes = site->kind != SITE_LOAD, is_weak = site->ordering.semantics == SEMANTICS_WEAK;
    uint64_t rivals =
        block->written_zones | block->pending_race_zones | (writes ? block->read_zones : 0);
    *(writes ? &block->written_zones : &block->read_zones) |= zones;
    bool copies_a_race = writes && ((struct race_block *)states->block)->copying_warp == warp;
    const struct race_launch *launch = states->launch;
    bool may_own =
        launch->uses_owners &&
        !(zones & (block->recorded_zones | block->summed_zones | block->pending_race_zones));
    bool is_alone = !(zones & rivals) && (!writes || access->pattern->is_rising);
    if (launch->defers && is_weak && (is_alone || may_own) && is_own && !site->async &&
        !copies_a_race) {
        const struct pattern *kept = keep(warp, states, access->pattern);
        if (block->deferred_count == block->deferred_capacity)
            make_room(warp, states);
        if (is_alone || (!(zones & block->recorded_zones) && has_own_words(warp, block, access))) {
            defer(warp, states, access, kept, zones);
            block->claimed_count += !is_alone;
            return;
        }
    }
    if (zones & block->deferred_zones)
        record_deferred(owner, STATES_OF(owner->states, race_probe));
    block->recorded_zones |= zones;
    (site->async ? async_record : request_record)(
        &(struct request){.states = states,
                          .warp = warp,
                          .clock = states->warp,
                          .owner = owner,
                          .site = site,
                          .access = access,
                          .space = PTX_SHARED,
                          .base = access->base,
                          .pattern = access->pattern,
                          .time = ((struct race_block *)states->block)->clock.now,
                          .lines = lines_of(block, warp->worker)});
    if (copies_a_race)
        pending_race_copy(warp, states->block, access);
    if (!is_weak && !site->async)
        flags_access(warp, states, access);
}

/* An aligned access lies within one line, and so in one zone. */
static inline uint64_t zones_of(const struct race_block *block, const struct pattern *pattern,
                                uint64_t least_base, uint64_t greatest_base)
{
    return (2ULL << ((greatest_base + pattern->greatest_distance) >> block->zone_shift)) -
           (1ULL << ((least_base + pattern->least_distance) >> block->zone_shift));
}

bool shared_load_group(struct warp *warp, const struct probe_states *states,
                       const struct access *first, const struct load_group *group)
{
    struct race_block *block = states->block;
    uint64_t zones = zones_of(block, first->pattern, first->base + group->least_distance,
                              first->base + group->greatest_distance);
    if (zones & (block->written_zones | block->pending_race_zones) ||
        !((const struct race_launch *)states->launch)->defers)
        return false;
    const struct pattern *kept = keep(warp, states, first->pattern);
    if (block->deferred_count == block->deferred_capacity)
        make_room(warp, states);
    block->read_zones |= zones;
    defer(warp, states, first, kept, zones);
    block->deferred[block->deferred_count - 1].is_group = true;
    return true;
}

/* Nobody has been near, or as in `s[i] += x` only the same lanes, with the last access. */
static inline bool is_quiet_store(const struct warp *warp, const struct probe_states *states,
                                  const struct access *access, uint64_t zones)
{
    const struct race_block *block = states->block;
    if (!access->pattern->is_rising || block->copying_warp ||
        zones & (block->recorded_zones | block->summed_zones | block->pending_race_zones))
        return false;
    if (!(zones & (block->read_zones | block->written_zones)))
        return true;
    if (!((const struct race_launch *)states->launch)->uses_owners || !block->deferred_count ||
        zones & block->zones_before_last)
        return false;
    const struct deferred *last = &block->deferred[block->deferred_count - 1];
    return last->warp == warp->index && last->base == access->base &&
           last->pattern->id == access->pattern->id && !last->is_group;
}

/* The kept pattern of a plain access to the block's own memory, if there is room to defer it. */
static inline const struct pattern *
if_deferrable(const struct warp *warp, const struct race_block *block, const struct access *access)
{
    const struct pattern *kept = block->patterns[access->pattern->id % PATTERN_SLOTS];
    return access->site->ordering.semantics == SEMANTICS_WEAK && !access->site->async &&
                   access->span == &warp->block->shared_span && kept &&
                   kept->id == access->pattern->id &&
                   block->deferred_count < block->deferred_capacity
               ? kept
               : NULL;
}

static __attribute__((noinline)) void
shared_write(struct warp *warp, const struct probe_states *states, const struct access *access)
{
    struct race_block *block = states->block;
    const struct pattern *kept = if_deferrable(warp, block, access);
    uint64_t zones = zones_of(block, access->pattern, access->base, access->base);
    if (!kept || !is_quiet_store(warp, states, access, zones)) {
        if (access->site->kind != SITE_ATOMIC || !defer_sum(warp, states, access, zones))
            access_slowly(warp, states, access, zones);
        return;
    }
    block->written_zones |= zones;
    defer(warp, states, access, kept, zones);
}

void shared_access(struct warp *warp, const struct probe_states *states,
                   const struct access *access)
{
    if (access->site->kind != SITE_LOAD) {
        shared_write(warp, states, access);
        return;
    }
    struct race_block *block = states->block;
    uint64_t zones = zones_of(block, access->pattern, access->base, access->base);
    const struct pattern *kept = if_deferrable(warp, block, access);
    if (!kept || zones & (block->written_zones | block->pending_race_zones)) {
        access_slowly(warp, states, access, zones);
        return;
    }
    block->read_zones |= zones;
    defer(warp, states, access, kept, zones);
}
