/* A strong write leaves in its word what the thread's fences have released, and a strong read takes
 * it from there. */
#include <stdlib.h>
#include <string.h>

#include "emulator/hazards/races.h"
#include "emulator/instructions/lanes.h"

/* A word has one of these for each block that writes it, and in global memory one for the grid. */
struct flag {
    struct knowledge *released;
    bool was_observed;
    /* If it is an mbarrier, or the grid's barrier. */
    bool phase;
    struct knowledge *released_by_last_phase;
    /* If it is a lock. */
    uint64_t free_value;
    struct unfenced_span last_holders;
};

struct passage {
    const struct probe_states *states;
    const struct access *access;
    struct warp *warp;
    struct warp_clock *clock;
    struct knowledge_pool *pool;
    enum reach widest;
    uint64_t word;
    uint32_t lanes; /* they do the same to the same word */
};

static uint64_t word_at(enum ptx_space space, uint64_t address)
{
    return ((space == PTX_SHARED ? SHARED_WINDOW : 0) + address) / sizeof(uint32_t);
}

static struct map *flags_of(const struct probe_states *states, enum reach reach)
{
    return reach == REACH_BLOCK ? &((struct race_block *)states->block)->flags
                                : &((struct race_launch *)states->launch)->flags;
}

static struct flag *find(const struct probe_states *states, enum reach reach, uint64_t word)
{
    const struct map_entry *entry = map_find(flags_of(states, reach), &word, sizeof word);
    return entry ? entry->pointer : NULL;
}

static struct flag *find_or_add(const struct passage *passage, enum reach reach)
{
    struct arena *arena = &passage->warp->worker->arena;
    struct map_entry *entry =
        arena_entry(arena, flags_of(passage->states, reach), &passage->word, sizeof passage->word);
    if (!entry->pointer && !(entry->pointer = calloc(1, sizeof(struct flag))))
        escape_with(arena->escape, ENGINE_OUT_OF_MEMORY, "out of host memory");
    return entry->pointer;
}

bool flags_was_observed(const struct probe_states *states, enum ptx_space space, uint64_t address)
{
    for (enum reach reach = 0; reach <= (space == PTX_SHARED ? REACH_BLOCK : REACH_GRID); reach++) {
        const struct flag *flag = find(states, reach, word_at(space, address));
        if (flag && flag->was_observed)
            return true;
    }
    return false;
}

void flags_clear(struct map *flags, struct knowledge_pool *pool)
{
    if (!flags->count)
        return;
    for (struct map_entry *entry = map_next(flags, NULL); entry; entry = map_next(flags, entry)) {
        struct flag *flag = entry->pointer;
        if (flag) {
            knowledge_clear(pool, &flag->released);
            knowledge_clear(pool, &flag->released_by_last_phase);
        }
    }
    map_clear(flags, free);
}

static bool is_grid_barrier(const struct passage *passage)
{
    const struct access *access = passage->access;
    return access->space == PTX_GLOBAL && access->site->bytes == sizeof(int32_t) &&
           access->span->start == passage->warp->launch->kernel->module->grid_workspace;
}

/* A thread that is slow to leave a barrier sees others arrive for the next time. That orders them
 * in this run only, so it must get no more than the completed phase, which the top bit tells. */
static void pass_barrier(const struct passage *passage)
{
    const struct access *access = passage->access;
    bool phase = access_bytes(access, first_lane(passage->lanes))[access->site->bytes - 1] >> 7;
    struct flag *flag =
        find_or_add(passage, access->space == PTX_GLOBAL ? REACH_GRID : REACH_BLOCK);
    if (flag->phase != phase)
        knowledge_add(passage->pool, &flag->released_by_last_phase, flag->released);
    flag->phase = phase;
    flag->was_observed = true;
    /* To arrive at an mbarrier is not to wait for it. */
    if (access->space == PTX_SHARED && access->site->kind != SITE_LOAD)
        return;
    passage->clock->with_news |= passage->lanes;
    clock_learn(passage->pool, passage->clock, passage->lanes, KNOWN, flag->released_by_last_phase);
}

static void observe(const struct passage *passage, bool needs_fence)
{
    for (enum reach reach = 0; reach <= passage->widest; reach++) {
        struct flag *flag = find(passage->states, reach, passage->word);
        if (!flag || !flag->released)
            continue;
        flag->was_observed = true;
        passage->clock->with_news |= passage->lanes;
        clock_learn(passage->pool, passage->clock, passage->lanes,
                    needs_fence ? OBSERVED + reach : KNOWN, flag->released);
    }
}

static void publish(const struct passage *passage)
{
    struct warp_clock *clock = passage->clock;
    struct knowledge *past = NULL;
    if (releases(passage->access->site->ordering.semantics))
        clock_gather_past(passage->pool, clock, passage->lanes, &past);
    for (enum reach reach = 0; reach <= passage->widest; reach++) {
        struct knowledge *released = NULL;
        knowledge_add(passage->pool, &released, past);
        clock_gather(passage->pool, clock, passage->lanes, RELEASED + reach, &released);
        if (released)
            knowledge_add(passage->pool, &find_or_add(passage, reach)->released, released);
        knowledge_clear(passage->pool, &released);
    }
    knowledge_clear(passage->pool, &past);
}

/* Any successful swap may take a lock. It has if the word comes back to the same value. */
static void take_lock(const struct passage *passage, uint64_t free_value)
{
    struct warp_clock *clock = passage->clock;
    unsigned lane = first_lane(passage->lanes);
    struct event start = {clock->block->number, clock->index * WARP_SIZE + lane,
                          ++clock->block->now};
    struct held_lock lock = {
        passage->word, free_value, {start, {UINT32_MAX, UINT32_MAX}}, {{0}, {0}}};
    for (enum reach reach = 0; reach <= passage->widest; reach++)
        if (acquires(passage->access->site->ordering.semantics))
            lock.own.until[reach] = start.time;
    clock->with_locks &= ~passage->lanes;
    const struct flag *flag = find(passage->states, passage->widest, passage->word);
    if (flag && flag->free_value == free_value &&
        !clock_orders(clock, lane, flag->last_holders.start))
        lock.last_holders = flag->last_holders;
    clock->locks[lane] = lock;
    clock->with_locks |= passage->lanes;
}

static bool release_locks(const struct passage *passage)
{
    struct warp_clock *clock = passage->clock;
    bool has_released = false;
    FOR_EACH_LANE_IN (lane, passage->lanes & clock->with_locks) {
        const struct held_lock *lock = &clock->locks[lane];
        if (lock->word != passage->word)
            continue;
        has_released = true;
        clock->with_locks &= ~(1U << lane);
        clock->after_unlock |= 1U << lane;
        for (enum reach reach = 0; clock_has_released(clock, lane) && reach <= passage->widest;
             reach++) {
            struct flag *flag = find_or_add(passage, reach);
            flag->free_value = lock->free_value;
            flag->last_holders = lock->own;
        }
    }
    return has_released;
}

static uint64_t operand_of(const struct passage *passage, size_t index, unsigned lane)
{
    unsigned size = passage->access->site->bytes;
    const void *values = input(passage->warp, passage->access->instruction->in[index]);
    return size >= 8 ? ((const uint64_t *)values)[lane]
                     : ((const uint32_t *)values)[lane] & ((1ULL << 8 * size) - 1);
}

/* Whether the lane's compare-and-swap is about to change the word. Of several that would, the
 * first one wins. */
static bool will_swap(const struct passage *passage, unsigned lane, uint32_t earlier_winners)
{
    const struct access *access = passage->access;
    uint64_t expected = operand_of(passage, 1, lane);
    FOR_EACH_LANE_IN (winner, earlier_winners)
        if (access_address(access, winner) == access_address(access, lane))
            return false;
    return expected != operand_of(passage, 2, lane) &&
           memcmp(access_bytes(access, lane), &expected, smaller(access->site->bytes, 8)) == 0;
}

/* Code from before PTX had a memory model polls a flag with no fence after it, as NVIDIA's own
 * examples do, so there the poll itself acquires. Taking a lock has always needed the fence. */
static void pass(const struct passage *passage, bool is_swap, bool swaps)
{
    const struct site *site = passage->access->site;
    const struct site_facts *facts = facts_at(passage->states, site->index);
    bool is_unlock = false, writes = is_swap ? swaps : site->kind != SITE_LOAD;
    bool acquires_now = acquires(site->ordering.semantics);
    if (writes && passage->clock->with_locks)
        is_unlock = release_locks(passage);
    if (swaps && !is_unlock)
        take_lock(passage, operand_of(passage, 1, first_lane(passage->lanes)));
    if (facts->is_mbarrier || is_grid_barrier(passage))
        pass_barrier(passage);
    else if (facts->observes || acquires_now)
        observe(passage, !acquires_now && (swaps || !facts->is_legacy));
    if (writes)
        publish(passage);
}

void flags_access(struct warp *warp, const struct probe_states *states, const struct access *access)
{
    const struct site *site = access->site;
    struct warp_clock *clock = states->warp;
    struct passage passage = {
        .states = states,
        .access = access,
        .warp = warp,
        .clock = clock,
        .pool = &((struct race_worker *)states->worker)->knowledge,
        .widest = access->space == PTX_SHARED ? REACH_BLOCK : reach_of(site->ordering.scope)};
    if (site->ordering.semantics == SEMANTICS_VOLATILE && access->space == PTX_GLOBAL)
        passage.widest = REACH_GRID;
    clock->block->has_polled |=
        access->space == PTX_GLOBAL && facts_at(states, site->index)->observes;
    bool is_swap = site->kind == SITE_ATOMIC && site->operation == ATOMIC_COMPARE_AND_SWAP;
    if (!is_swap && !clock->with_locks && !clock->block->has_views &&
        !releases(site->ordering.semantics) && !flags_of(states, REACH_BLOCK)->count &&
        !flags_of(states, passage.widest)->count)
        return;

    bool is_uniform = access->pattern->shape == ACCESS_UNIFORM && !is_swap;
    uint32_t winners = 0;
    for (uint32_t rest = access->lanes; rest; rest &= ~passage.lanes) {
        unsigned lane = first_lane(rest);
        passage.lanes = is_uniform ? rest : 1U << lane;
        passage.word = word_at(access->space, access_address(access, lane));
        bool swaps = is_swap && will_swap(&passage, lane, winners);
        winners |= (uint32_t)swaps << lane;
        pass(&passage, is_swap, swaps);
    }
}
