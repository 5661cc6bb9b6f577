/* A strong write leaves in its word what the thread's fences have released, and a strong read takes
 * it from there. */
#include <stdlib.h>
#include <string.h>

#include "emulator/checks/races/races.h"
#include "emulator/engine/execute/lanes.h"

enum {
    WORD_BYTES = 4,
    KEYS_PER_WORD = 8, /* the first for accesses to all of it, and then one for each byte */
    KEPT_PHASES = 4,
};

/* A word or byte has one of these for each block and each cluster that writes it, and in global
 * memory one for the grid. */
struct flag {
    struct vector_clock *released;
    bool was_observed;
    uint32_t kept_bits; /* by the last atomic on a part of the word; 0 if there was none */
    /* If it is an mbarrier, or the grid's barrier. */
    bool phase;
    struct vector_clock *released_by_phase[KEPT_PHASES]; /* that have ended, the latest first */
    /* If it is a lock. */
    uint64_t free_value;
    struct unfenced_span last_holders;
};

struct flag_use {
    const struct probe_states *states;
    const struct access *access;
    struct warp *warp;
    struct warp_clock *clock;
    struct clock_pool *pool;
    enum reach widest;
    uint32_t reaches; /* a mask, up to the widest */
    uint64_t key;
    uint32_t lanes; /* they do the same to the same word */
};

/* `owner` is NULL for global memory. */
static uint64_t key_at(const struct block *owner, uint64_t address, unsigned bytes)
{
    address += owner ? (uint64_t)owner->rank << PEER_SHIFT : 0;
    uint64_t word = address / WORD_BYTES * 2 + (owner != NULL);
    return word * KEYS_PER_WORD + (bytes < WORD_BYTES ? 1 + address % WORD_BYTES : 0);
}

/* A mask of the keys of its word under which the writes lie that an access can see. */
static uint32_t keys_seen(const struct probe_states *states, uint64_t key, unsigned bytes)
{
    if (!((const struct kernel_facts *)states->kernel)->has_narrow_flags)
        return 1;
    return 1 | (bytes < WORD_BYTES ? low_bits(bytes) << key % KEYS_PER_WORD
                                   : low_bits(WORD_BYTES) << 1);
}

static struct map *flags_of(const struct flag_use *use, enum reach reach)
{
    if (reach == REACH_CLUSTER)
        return &race_block_of(first_of_cluster(use->warp->block))->cluster_flags;
    return reach == REACH_BLOCK ? &((struct race_block *)use->states->block)->flags
                                : &((struct race_launch *)use->states->launch)->flags;
}

static struct flag *find(const struct flag_use *use, enum reach reach, uint64_t key)
{
    const struct map_entry *entry = map_find(flags_of(use, reach), &key, sizeof key);
    return entry ? entry->pointer : NULL;
}

static struct flag *find_or_add(const struct flag_use *use, enum reach reach, uint64_t key)
{
    struct engine_arena *arena = &use->warp->worker->arena;
    struct map_entry *entry = arena_entry(arena, flags_of(use, reach), &key, sizeof key);
    if (!entry->pointer && !(entry->pointer = calloc(1, sizeof(struct flag))))
        escape_with(arena->escape, ENGINE_OUT_OF_MEMORY, "out of host memory");
    return entry->pointer;
}

bool flags_was_observed(const struct request *request, uint64_t address)
{
    const struct flag_use use = {.states = request->states, .warp = request->warp};
    FOR_EACH_LANE_IN (
        reach, reaches_up_to(request->clock->block, request->owner ? REACH_CLUSTER : REACH_GRID)) {
        const struct flag *word = find(&use, reach, key_at(request->owner, address, WORD_BYTES));
        const struct flag *byte = find(&use, reach, key_at(request->owner, address, 1));
        if ((word && word->was_observed) || (byte && byte->was_observed))
            return true;
    }
    return false;
}

void flags_clear(struct map *flags, struct clock_pool *pool)
{
    if (!flags->count)
        return;
    for (struct map_entry *entry = map_next(flags, NULL); entry; entry = map_next(flags, entry)) {
        struct flag *flag = entry->pointer;
        if (flag) {
            vector_clock_clear(pool, &flag->released);
            for (size_t age = 0; age < KEPT_PHASES; age++)
                vector_clock_clear(pool, &flag->released_by_phase[age]);
        }
    }
    map_clear(flags, free);
}

static bool is_grid_barrier(const struct flag_use *use)
{
    const struct access *access = use->access;
    return access->space == PTX_GLOBAL && access->site->bytes == sizeof(int32_t) &&
           access->span->start == use->warp->launch->kernel->module->grid_workspace;
}

/* A thread that is slow to leave a barrier sees arrivals for its next phase. That order holds in
 * this run only, so it acquires just the completed phase, which the top bit tells. */
static void pass_barrier(const struct flag_use *use)
{
    const struct access *access = use->access;
    bool phase = access_bytes(access, first_lane(use->lanes))[access->site->bytes - 1] >> 7;
    struct flag *flag =
        find_or_add(use, access->space == PTX_GLOBAL ? REACH_GRID : use->widest, use->key);
    struct vector_clock **phases = flag->released_by_phase;
    if (flag->phase != phase) {
        vector_clock_clear(use->pool, &phases[KEPT_PHASES - 1]);
        for (size_t age = KEPT_PHASES - 1; age > 0; age--)
            phases[age] = phases[age - 1];
        phases[0] = NULL;
        vector_clock_add(use->pool, &phases[0], flag->released);
    }
    flag->phase = phase;
    flag->was_observed = true;
    if (access->site->is_mbarrier) /* see flags_await_mbarrier() */
        return;
    use->clock->with_acquired |= use->lanes;
    clock_learn(use->pool, use->clock, use->lanes, KNOWN, phases[0]);
}

static void observe(const struct flag_use *use, bool needs_fence)
{
    uint64_t first_key = use->key - use->key % KEYS_PER_WORD;
    FOR_EACH_LANE_IN (part, keys_seen(use->states, use->key, use->access->site->bytes)) {
        FOR_EACH_LANE_IN (reach, use->reaches) {
            struct flag *flag = find(use, reach, first_key + part);
            if (!flag || !flag->released)
                continue;
            flag->was_observed = true;
            use->clock->with_acquired |= use->lanes;
            clock_learn(use->pool, use->clock, use->lanes, needs_fence ? OBSERVED + reach : KNOWN,
                        flag->released);
        }
    }
}

/* A lock that is taken by an exchange, or a counter at which the thread has arrived before. Whoever
 * reads it learns of all arrivals so far, and in another run there may be fewer. */
static bool is_used_again(const struct flag_use *use)
{
    const struct probe_site *site = use->access->site;
    const struct warp_clock *clock = use->clock;
    const struct flag *flag = site->kind == SITE_ATOMIC ? find(use, use->widest, use->key) : NULL;
    if (!flag || !flag->was_observed)
        return false;
    if (site->operation == ATOMIC_EXCHANGE)
        return facts_at(use->states, site->index)->observes;
    struct event start = {clock->block->number, clock->index * WARP_SIZE + first_lane(use->lanes),
                          0};
    return clock->has_arrived >> first_lane(use->lanes) & 1 &&
           vector_clock_covers(flag->released, start);
}

/* Whoever waits for such an atomic reads the whole word, and so learns from the other parts too. */
static void note_part(const struct flag_use *use, struct flag *flag)
{
    const uint32_t *masks = input(use->warp, use->access->instruction->in[3]);
    uint32_t kept_bits = masks[first_lane(use->lanes)];
    if (flag->kept_bits && flag->kept_bits != kept_bits)
        note_blind_spot(use->states, BLIND_TO_BYTE_FLAGS);
    flag->kept_bits = kept_bits;
}

static void publish(const struct flag_use *use)
{
    struct warp_clock *clock = use->clock;
    const struct probe_site *site = use->access->site;
    unsigned keys = site->bytes < WORD_BYTES ? site->bytes : 1;
    struct vector_clock *past = NULL;
    if (releases(site->ordering.semantics))
        clock_gather_past(use->pool, clock, use->lanes, &past);
    FOR_EACH_LANE_IN (reach, use->reaches) {
        struct vector_clock *released = NULL;
        vector_clock_add(use->pool, &released, past);
        clock_gather(use->pool, clock, use->lanes, RELEASED + reach, &released);
        for (unsigned i = 0; released && i < keys; i++)
            vector_clock_add(use->pool, &find_or_add(use, reach, use->key + i)->released, released);
        if (released && site->kind == SITE_ATOMIC)
            clock->has_arrived |= use->lanes;
        if (released && site->has_kept_bits)
            note_part(use, find_or_add(use, reach, use->key));
        vector_clock_clear(use->pool, &released);
    }
    vector_clock_clear(use->pool, &past);
}

/* Any successful swap may take a lock. It has if the word comes back to the same value. */
static void take_lock(const struct flag_use *use, uint64_t free_value)
{
    struct warp_clock *clock = use->clock;
    unsigned lane = first_lane(use->lanes);
    struct event start = {clock->block->number, clock->index * WARP_SIZE + lane,
                          ++clock->block->now};
    struct held_lock lock = {
        use->key, free_value, {start, {UINT32_MAX, UINT32_MAX, UINT32_MAX}}, {{0}, {0}}};
    FOR_EACH_LANE_IN (reach, use->reaches)
        if (acquires(use->access->site->ordering.semantics))
            lock.own.until[reach] = start.time;
    clock->with_locks &= ~use->lanes;
    const struct flag *flag = find(use, use->widest, use->key);
    if (flag && flag->free_value == free_value &&
        !clock_orders(clock, lane, flag->last_holders.start))
        lock.last_holders = flag->last_holders;
    if (lock.last_holders.start.time)
        note_blind_spot(use->states, BLIND_TO_ORDER);
    clock->locks[lane] = lock;
    clock->with_locks |= use->lanes;
}

static bool release_locks(const struct flag_use *use)
{
    struct warp_clock *clock = use->clock;
    bool has_released = false;
    FOR_EACH_LANE_IN (lane, use->lanes & clock->with_locks) {
        const struct held_lock *lock = &clock->locks[lane];
        if (lock->key != use->key)
            continue;
        has_released = true;
        clock->with_locks &= ~(1U << lane);
        clock->after_unlock |= 1U << lane;
        FOR_EACH_LANE_IN (reach, clock_has_released(clock, lane) ? use->reaches : 0) {
            struct flag *flag = find_or_add(use, reach, use->key);
            flag->free_value = lock->free_value;
            flag->last_holders = lock->own;
        }
    }
    return has_released;
}

static uint64_t operand_of(const struct flag_use *use, size_t index, unsigned lane)
{
    unsigned size = use->access->site->bytes;
    const void *values = input(use->warp, use->access->instruction->in[index]);
    return size >= 8 ? ((const uint64_t *)values)[lane]
                     : ((const uint32_t *)values)[lane] & ((1ULL << 8 * size) - 1);
}

/* Whether the lane's compare-and-swap is about to change the word. Of several that would, the
 * first one wins. */
static bool will_swap(const struct flag_use *use, unsigned lane, uint32_t earlier_winners)
{
    const struct access *access = use->access;
    uint64_t expected = operand_of(use, 1, lane);
    FOR_EACH_LANE_IN (winner, earlier_winners)
        if (access_address(access, winner) == access_address(access, lane))
            return false;
    return expected != operand_of(use, 2, lane) &&
           memcmp(access_bytes(access, lane), &expected, smaller(access->site->bytes, 8)) == 0;
}

static bool takes_ticket(const struct flag_use *use)
{
    const struct probe_site *site = use->access->site;
    return site->kind == SITE_ATOMIC && site->ordering.semantics == SEMANTICS_RELAXED &&
           (site->operation == ATOMIC_ADD || site->operation == ATOMIC_INCREMENT) &&
           clock_has_released(use->clock, first_lane(use->lanes));
}

/* Code from before PTX had a memory model polls a flag with no fence after it, as NVIDIA's own
 * examples do, so there the poll itself acquires. Taking a lock has always needed the fence.
 *
 * Their last block takes its ticket in the same way: a fence, and then an addition. That is the
 * same instruction whether or not it is spelled relaxed. */
static void pass(const struct flag_use *use, bool is_swap, bool swaps)
{
    const struct probe_site *site = use->access->site;
    const struct site_facts *facts = facts_at(use->states, site->index);
    bool is_unlock = false, writes = is_swap ? swaps : site->kind != SITE_LOAD;
    bool acquires_now = acquires(site->ordering.semantics);
    if (writes && use->clock->with_locks)
        is_unlock = release_locks(use);
    if (swaps && !is_unlock)
        take_lock(use, operand_of(use, 1, first_lane(use->lanes)));
    if (site->is_mbarrier || is_grid_barrier(use))
        pass_barrier(use);
    else if (facts->observes || acquires_now)
        observe(use, !acquires_now && (swaps || !(facts->is_legacy || takes_ticket(use))));
    if (writes && !site->is_mbarrier && !is_grid_barrier(use) && is_used_again(use))
        note_blind_spot(use->states, BLIND_TO_ORDER);
    if (writes)
        publish(use);
}

void flags_access(struct warp *warp, const struct probe_states *states, const struct access *access)
{
    const struct probe_site *site = access->site;
    struct warp_clock *clock = states->warp;
    const struct block *owner = access->space == PTX_SHARED ? access_owner(access) : NULL;
    enum memory_scope scope = site->is_mbarrier ? SCOPE_CLUSTER : site->ordering.scope;
    struct flag_use use = {
        .states = states,
        .access = access,
        .warp = warp,
        .clock = clock,
        .pool = pool_of(states),
        .widest = reach_of(clock->block, owner ? smaller(scope, SCOPE_CLUSTER) : scope)};
    if (site->ordering.semantics == SEMANTICS_VOLATILE && access->space == PTX_GLOBAL)
        use.widest = REACH_GRID;
    use.reaches = site->is_mbarrier ? 1U << use.widest : reaches_up_to(clock->block, use.widest);
    clock->block->has_polled |=
        access->space == PTX_GLOBAL && facts_at(states, site->index)->observes;
    bool is_swap = site->kind == SITE_ATOMIC && site->operation == ATOMIC_COMPARE_AND_SWAP;
    if (!is_swap && !clock->with_locks && !clock->block->has_views &&
        !releases(site->ordering.semantics) && !flags_of(&use, REACH_BLOCK)->count &&
        !flags_of(&use, use.widest)->count && clock->block->cluster_blocks == 1)
        return;

    shared_before_learning(warp->block, states, 1U << warp->index);
    bool is_uniform = access->pattern->shape == ACCESS_UNIFORM && !is_swap;
    uint32_t winners = 0;
    for (uint32_t rest = access->lanes; rest; rest &= ~use.lanes) {
        unsigned lane = first_lane(rest);
        use.lanes = is_uniform ? rest : 1U << lane;
        use.key = key_at(owner, access_address(access, lane), site->bytes);
        bool swaps = is_swap && will_swap(&use, lane, winners);
        winners |= (uint32_t)swaps << lane;
        pass(&use, is_swap, swaps);
    }
}

static struct flag *flag_of_mbarrier(struct warp *warp, const struct probe_states *states,
                                     const struct mbarrier_event *event)
{
    const struct flag_use use = {.states = states, .warp = warp};
    const struct warp_clock *clock = states->warp;
    return find_or_add(&use, reach_of(clock->block, SCOPE_CLUSTER),
                       key_at(event->owner, event->address, sizeof(uint64_t)));
}

void flags_add_to_mbarrier(struct warp *warp, const struct probe_states *states,
                           const struct mbarrier_event *event, struct vector_clock *more)
{
    vector_clock_add(pool_of(states), &flag_of_mbarrier(warp, states, event)->released, more);
}

/* A parity tells only odd from even. Unless the lanes know that the phase before the latest has
 * ended, in another run they come sooner and their wait ends two phases earlier. */
static size_t age_of_surest_phase(const struct probe_states *states, uint32_t lanes,
                                  struct vector_clock *const phases[KEPT_PHASES])
{
    struct vector_clock *known = NULL;
    clock_gather_past(pool_of(states), states->warp, lanes, &known);
    size_t age = 0;
    while (age < KEPT_PHASES && !vector_clock_includes(known, phases[age + 1]))
        age += 2;
    vector_clock_clear(pool_of(states), &known);
    return age;
}

void flags_await_mbarrier(struct warp *warp, const struct probe_states *states,
                          const struct mbarrier_event *event)
{
    /* To test it and ignore the answer is not to wait for it. */
    const struct value *answer = event->site->step->result;
    if (!answer || !answer->is_used)
        return;
    struct warp_clock *clock = states->warp;
    struct race_block *block = states->block;
    struct vector_clock **phases = flag_of_mbarrier(warp, states, event)->released_by_phase;
    size_t age = event->is_by_parity ? age_of_surest_phase(states, event->lanes, phases) : 0;
    shared_before_learning(warp->block, states, 1U << warp->index);
    clock->with_acquired |= event->lanes;
    if (age < KEPT_PHASES)
        clock_learn(pool_of(states), clock, event->lanes, KNOWN, phases[age]);
    if (age) {
        block->unsure_wait = party_at(warp, first_lane(event->lanes), event->site->statement);
        vector_clock_add(pool_of(states), &block->unsure_order, phases[0]);
    }
}
