/* Finds data races in shared and global memory. */
#include <string.h>

#include "emulator/checks/races/races.h"
#include "emulator/engine/execute/probes.h"

static bool wants_access(const struct probe_site *site, enum ptx_space space)
{
    (void)site;
    return space == PTX_SHARED || space == PTX_GLOBAL;
}

static void begin_kernel(struct engine_kernel *kernel, const struct probe_states *states)
{
    facts_find(kernel, states->kernel);
}

static void add_allocation(const struct launch *launch, struct allocation_set *set,
                           uint64_t address)
{
    struct memory_object object;
    owner_of_address(launch, address, &object);
    if (object.bytes)
        set->starts[set->count++] = object.start;
}

static struct allocation_set allocations_of(struct launch *launch,
                                            const struct pointer_sources *sources)
{
    size_t most = sources->argument_count + sources->variable_count;
    struct allocation_set set = {.holds_all = sources->are_unknown,
                                 .starts = arena_allocate(&launch->arena, most * sizeof(uint64_t))};
    for (size_t i = 0; i < sources->variable_count; i++)
        add_allocation(launch, &set, sources->variables[i]);
    for (size_t i = 0; i < sources->argument_count; i++) {
        uint64_t offset = sources->arguments[i], address;
        if (offset >= launch->argument_span.size || launch->argument_span.size - offset < 8)
            continue;
        memcpy(&address, launch->argument_span.bytes + offset, sizeof address);
        add_allocation(launch, &set, address);
    }
    return set;
}

static bool lists(const struct allocation_set *set, uint64_t start)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->starts[i] == start)
            return true;
    return false;
}

static bool begin_launch(struct launch *launch, const struct probe_states *states)
{
    const struct kernel_facts *facts = states->kernel;
    struct race_launch *own = states->launch;
    const struct allocation_set all = {.holds_all = true};
    bool skips = uses_fast_path(launch->kernel, FAST_LONE_ACCESSES);
    own->written = skips ? allocations_of(launch, &facts->written) : all;
    own->exposed =
        skips && facts->has_global_atomics ? allocations_of(launch, &facts->exposed) : all;
    history_begin(&own->history, launch->block_count * launch->warps_per_block * WARP_SIZE);
    own->defers = uses_fast_path(launch->kernel, FAST_DEFERRAL);
    own->saturates = uses_fast_path(launch->kernel, FAST_SATURATION);
    own->uses_owners =
        !outlasts_barriers(launch, states) && uses_fast_path(launch->kernel, FAST_OWNERS);
    own->uses_cells = !facts->has_async && uses_fast_path(launch->kernel, FAST_CELLS);
    return true;
}

static void end_launch(struct launch *launch, const struct probe_states *states)
{
    struct race_launch *own = states->launch;
    if (own->history.has_lost_some)
        launch->recorder->gap(TRACE_GAP_KERNELS, "some races between a kernel's threads",
                              "the record of its accesses would take over half of the memory",
                              "run a smaller input");
    blind_spots_report(launch, own->blind_spots);
    flags_clear(&own->flags, &(struct clock_pool){0});
    history_end(&own->history);
}

static void begin_worker(struct worker *worker, const struct probe_states *states)
{
    struct race_worker *own = states->worker;
    own->records.history = &((struct race_launch *)states->launch)->history;
    own->vector_clock.arena = &worker->arena;
}

static void clear_block(struct race_block *block, struct clock_pool *pool)
{
    flags_clear(&block->flags, pool);
    flags_clear(&block->cluster_flags, pool);
    if (block->channels.count)
        map_clear(&block->channels, NULL);
    vector_clock_clear(pool, &block->unsure_order);
    vector_clock_clear(pool, &block->arriving);
    vector_clock_clear(pool, &block->arrived);
}

static void end_worker(struct worker *worker, const struct probe_states *states)
{
    (void)worker;
    struct race_worker *own = states->worker;
    for (struct race_block *block = own->blocks; block; block = block->next)
        clear_block(block, &own->vector_clock);
    record_pool_free(&own->records);
    map_clear(&own->sequences, NULL);
}

static void start_block(struct block *block, const struct probe_states *states)
{
    struct race_worker *worker = states->worker;
    struct race_block *own = states->block;
    bool is_new = own->zone_shift == 0;
    if (is_new) {
        own->next = worker->blocks;
        worker->blocks = own;
    }
    shared_begin_block(block, states);
    memset(own->noted_prechecks, 0, sizeof own->noted_prechecks);
    clear_block(own, &worker->vector_clock);
    own->clock.cluster_blocks = block->launch->cluster_blocks;
    clock_start_block(&worker->vector_clock, &own->clock, block->number);
}

static void start_warp(struct warp *warp, const struct probe_states *states)
{
    clock_start_warp(&((struct race_block *)states->block)->clock, states->warp, warp->index);
}

static struct remembered_span *remembered(const struct probe_states *states,
                                          const struct memory_span *span)
{
    const struct race_launch *launch = states->launch;
    struct race_worker *worker = states->worker;
    struct remembered_span *known =
        &worker->spans[mix(0, span->start) >> 32 & (REMEMBERED_SPANS - 1)];
    if (known->start == span->start)
        return known;
    *known = (struct remembered_span){.start = span->start,
                                      .is_written = lists(&launch->written, span->start),
                                      .is_exposed = lists(&launch->exposed, span->start)};
    return known;
}

static struct shadow *shadow_of(const struct probe_states *states, const struct memory_span *span)
{
    struct remembered_span *known = remembered(states, span);
    if (!known->shadow)
        known->shadow = history_shadow(&((struct race_launch *)states->launch)->history, span);
    return known->shadow;
}

/* For an allocation that the set does not list. True if the access needs no record there. Any
 * other kind of access shows that the set is wrong. */
static bool may_skip(struct warp *warp, const struct probe_states *states,
                     const struct access *access, struct allocation_set *set,
                     bool is_harmless_alone)
{
    uint64_t bit = 1ULL << (mix(0, access->span->start) >> 58);
    bool has_skipped = __atomic_load_n(&set->unrecorded, __ATOMIC_RELAXED) & bit;
    bool holds_all = __atomic_load_n(&set->holds_all, __ATOMIC_RELAXED);
    if (is_harmless_alone) {
        if (!holds_all && !has_skipped)
            __atomic_fetch_or(&set->unrecorded, bit, __ATOMIC_RELAXED);
        return !holds_all;
    }
    if (!holds_all) {
        __atomic_store_n(&set->holds_all, true, __ATOMIC_RELAXED);
        probe_unmute(warp, states);
    }
    if (has_skipped && access->span->start != warp->launch->kernel->module->grid_workspace)
        note_blind_spot(states, BLIND_TO_EARLY_READS);
    return false;
}

static __attribute__((noinline)) void
global_access(struct warp *warp, const struct probe_states *states, const struct access *access)
{
    struct race_launch *launch = states->launch;
    const struct probe_site *site = access->site;
    const struct remembered_span *known = remembered(states, access->span);
    bool is_lone_atomic = !known->is_exposed && may_skip(warp, states, access, &launch->exposed,
                                                         is_grid_wide_atomic(site));
    if (!known->is_written &&
        may_skip(warp, states, access, &launch->written, site->kind == SITE_LOAD)) {
        access_mute(warp, states, access);
        return;
    }
    if (is_lone_atomic) {
        flags_access(warp, states, access);
        return;
    }

    struct warp_clock *clock = states->warp;
    struct shadow *shadow = shadow_of(states, access->span);
    struct request request = {.states = states,
                              .warp = warp,
                              .clock = clock,
                              .site = site,
                              .access = access,
                              .space = PTX_GLOBAL,
                              .base = access->base,
                              .pattern = access->pattern,
                              .time = clock->block->now,
                              .lines = shadow ? shadow->lines : NULL,
                              .shadow = launch->uses_cells ? shadow : NULL,
                              .first_line = access->span->start / LINE_BYTES};
    if (request.lines && site->is_tensor_map)
        async_check_tensor_map(&request);
    /* Only the toolkit's grid barrier uses the workspace, and thousands of blocks poll it. */
    if (request.lines && access->span->start != warp->launch->kernel->module->grid_workspace)
        (site->async ? async_record : request_record)(&request);
    if (site->ordering.semantics != SEMANTICS_WEAK && !site->async)
        flags_access(warp, states, access);
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    if (access->space == PTX_SHARED)
        shared_access(warp, states, access);
    else
        global_access(warp, states, access);
}

/* The allocator orders a block's last user before its next. */
static void on_heap(struct warp *warp, const struct probe_states *states,
                    const struct heap_event *event)
{
    const struct device_memory *memory = &warp->launch->kernel->module->memory;
    struct memory_span span;
    struct shadow *shadow = !event->is_free && memory->find(memory->context, event->address, &span)
                                ? shadow_of(states, &span)
                                : NULL;
    for (uint64_t at = event->address, end = at + event->size; shadow && at < end;
         at = (at | (LINE_BYTES - 1)) + 1) {
        uint64_t index = at / LINE_BYTES - span.start / LINE_BYTES;
        struct line *line = &shadow->lines[index];
        cells_spill(&(struct request){.states = states, .warp = warp, .shadow = shadow}, index);
        line_lock(line);
        for (size_t i = 0; i < line->count; i++)
            line->records[i].bytes &= ~(low_bits(smaller(end - at, LINE_BYTES)) << at % LINE_BYTES);
        line_compact(line);
        line_saturate(line, UINT64_MAX, 0, 0);
        line_unlock(line);
    }
}

static void on_fence(struct warp *warp, const struct probe_states *states,
                     const struct instruction *instruction, struct ordering ordering)
{
    (void)instruction;
    shared_before_learning(warp->block, states, 1U << warp->index);
    clock_fence(pool_of(states), states->warp, warp->lanes, ordering);
}

static void pass_barrier(struct warp *warp, const struct probe_states *states, uint32_t id)
{
    clock_pass_barrier(pool_of(states), states->warp, id, warp->lanes | ~warp->live_lanes);
}

static void release(struct block *block, const struct probe_states *states, uint32_t id,
                    uint32_t warps)
{
    struct race_block *own = states->block;
    bool is_whole = clock_barrier_is_whole(&own->clock, id, warps, block->live_warps);
    if (!is_whole || block->launch->cluster_blocks > 1)
        shared_before_learning(block, states, warps);
    if (!is_whole) {
        clock_open_barrier(pool_of(states), &own->clock, id, warps);
        return;
    }
    clock_sync_block(pool_of(states), &own->clock);
    shared_pass_barrier(block, states);
}

static void on_meeting(struct warp *warp, const struct probe_states *states,
                       const struct instruction *instruction)
{
    struct warp_clock *clock = states->warp;
    bool orders_memory = instruction->form == FORM_PAUSE;
    if (!orders_memory && !clock->with_acquired)
        return;
    for (uint32_t rest = warp->lanes, group; rest; rest &= ~group) {
        unsigned lane = first_lane(rest);
        uint32_t present = warp->meeting.lanes | ~warp->live_lanes;
        group = (warp->meeting.members[lane] & present) | 1U << lane | ~warp->all_lanes;
        if (group != ALL_LANES || clock->with_views)
            shared_before_learning(warp->block, states, 1U << warp->index);
        (orders_memory ? clock_sync_lanes : clock_share_acquired)(pool_of(states), clock, group);
    }
}

const struct probe race_probe = {
    .kernel_state_size = sizeof(struct kernel_facts),
    .launch_state_size = sizeof(struct race_launch),
    .worker_state_size = sizeof(struct race_worker),
    .block_state_size = sizeof(struct race_block),
    .warp_state_size = sizeof(struct warp_clock),
    .wants_access = wants_access,
    .on_kernel_begin = begin_kernel,
    .on_launch_begin = begin_launch,
    .on_launch_end = end_launch,
    .on_worker_begin = begin_worker,
    .on_worker_end = end_worker,
    .on_block_start = start_block,
    .on_warp_start = start_warp,
    .on_access = on_access,
    .on_load_group = shared_load_group,
    .on_fence = on_fence,
    .on_heap = on_heap,
    .on_barrier_pass = pass_barrier,
    .on_barrier_release = release,
    .on_meeting = on_meeting,
    .on_block_end = shared_on_block_end,
    .on_cluster_arrive = cluster_on_arrive,
    .on_cluster_release = cluster_on_release,
    .on_cluster_wait = cluster_on_wait,
    .on_mbarrier = async_on_mbarrier,
    .on_proxy_fence = async_on_proxy_fence,
    .on_product = async_on_product,
    .on_async_commit = async_on_commit,
    .on_async_wait = async_on_wait,
};
