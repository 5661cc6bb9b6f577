/* The list of probes, their memory, and who listens to what. */
#include "emulator/probes/probes.h"

#include <string.h>

/* They hear each event in this order. */
#define EACH_PROBE(PROBE)                                                                          \
    PROBE(bounds_probe)                                                                            \
    PROBE(heap_bounds_probe)                                                                       \
    PROBE(index_probe)                                                                             \
    PROBE(short_grid_probe)                                                                        \
    PROBE(absence_probe)                                                                           \
    PROBE(cost_probe)                                                                              \
    PROBE(atomic_probe)                                                                            \
    PROBE(balance_probe)                                                                           \
    PROBE(pass_probe)                                                                              \
    PROBE(instruction_probe)                                                                       \
    PROBE(divergence_probe)                                                                        \
    PROBE(lane_example_probe)                                                                      \
    PROBE(sector_probe)                                                                            \
    PROBE(footprint_probe)                                                                         \
    PROBE(race_probe)                                                                              \
    PROBE(unwritten_probe)                                                                         \
    PROBE(lost_partial_probe)                                                                      \
    PROBE(wavefront_probe)                                                                         \
    PROBE(tally_probe)

#define DECLARATION(name) extern const struct probe name;
#define ADDRESS(name) &(name),

EACH_PROBE(DECLARATION)
const struct probe *const probes[] = {EACH_PROBE(ADDRESS)};

enum {
    PROBE_COUNT = sizeof probes / sizeof(void *)
};

_Static_assert(PROBE_COUNT <= 32, "a mask of listeners has 32 bits");

static struct probe_states *inherit(struct arena *arena, const struct probe_states *outer)
{
    struct probe_states *states = arena_allocate(arena, PROBE_COUNT * sizeof *states);
    return outer ? memcpy(states, outer, PROBE_COUNT * sizeof *states) : states;
}

static void *new_state(struct arena *arena, size_t size)
{
    return size ? arena_allocate(arena, size) : NULL;
}

static uint32_t listeners_at(const struct site *site, enum ptx_space space, bool is_resting)
{
    if (site->kind == SITE_BRANCH || space == PTX_GENERIC ||
        (site->space != space && site->space != PTX_GENERIC))
        return 0;
    uint32_t listeners = 0;
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        const struct probe *probe = probes[i];
        if (probe->on_access && (probe->never_rests || !is_resting) &&
            (!probe->hears || probe->hears(site, space, is_resting)))
            listeners |= 1U << i;
    }
    return listeners;
}

static void find_listeners(struct site *site, bool is_resting)
{
    for (int space = 0; space < SPACE_COUNT; space++)
        site->listeners[is_resting][space] = listeners_at(site, space, is_resting);
    if (site->group)
        site->group->listeners[is_resting] |= site->listeners[is_resting][PTX_SHARED];
}

void probes_begin_kernel(struct engine_kernel *kernel)
{
    struct arena *arena = &kernel->module->arena;
    struct probe_states *states = inherit(arena, NULL);
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        states[i].kernel = new_state(arena, probes[i]->kernel_state_size);
        if (probes[i]->on_kernel_begin)
            probes[i]->on_kernel_begin(kernel, &states[i]);
    }
    for (size_t i = 0; i < kernel->site_count; i++) {
        find_listeners(kernel->sites[i], false);
        find_listeners(kernel->sites[i], true);
    }
    kernel->states = states;
}

void probes_write_kernel(struct engine_kernel *kernel, const struct recorder *recorder)
{
    for (size_t i = 0; kernel->states && i < PROBE_COUNT; i++)
        if (probes[i]->on_kernel_write)
            probes[i]->on_kernel_write(kernel, &kernel->states[i], recorder);
}

void probes_free_kernel(struct engine_kernel *kernel)
{
    for (size_t i = 0; kernel->states && i < PROBE_COUNT; i++)
        if (probes[i]->on_kernel_free)
            probes[i]->on_kernel_free(kernel, &kernel->states[i]);
}

static void add_listener(struct listeners *listeners, const struct probe *probe, uint32_t bit)
{
#define LISTEN(event) listeners->event |= probe->event ? bit : 0
    listeners->all |= bit;
    LISTEN(on_worker_begin);
    LISTEN(on_worker_end);
    LISTEN(on_block_start);
    LISTEN(on_block_end);
    LISTEN(on_warp_start);
    LISTEN(on_exit);
    LISTEN(on_divided_stretch);
    LISTEN(on_branch);
    LISTEN(on_load_group);
    LISTEN(on_bad_access);
    LISTEN(on_fence);
    LISTEN(on_heap);
    LISTEN(on_barrier_arrive);
    LISTEN(on_barrier_release);
    LISTEN(on_meeting);
}

void probes_begin_launch(struct launch *launch)
{
    launch->states = inherit(&launch->arena, launch->kernel->states);
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        const struct probe *probe = probes[i];
        if (launch->is_resting && !probe->never_rests)
            continue;
        launch->states[i].launch = new_state(&launch->arena, probe->launch_state_size);
        if (!probe->on_launch_begin || probe->on_launch_begin(launch, &launch->states[i]))
            add_listener(launch->listeners, probe, 1U << i);
    }
}

void probes_end_launch(struct launch *launch)
{
    FOR_EACH_LANE_IN (i, launch->listeners->all)
        if (probes[i]->on_launch_end)
            probes[i]->on_launch_end(launch, &launch->states[i]);
}

void probes_set_up_worker(struct worker *worker)
{
    worker->states = inherit(&worker->arena, worker->launch->states);
    FOR_EACH_LANE_IN (i, worker->launch->listeners->all)
        worker->states[i].worker = new_state(&worker->arena, probes[i]->worker_state_size);
    TELL_PROBES(on_worker_begin, worker);
}

void probes_set_up_block(struct block *block)
{
    struct arena *arena = &block->worker->arena;
    const struct launch *launch = block->launch;
    block->states = inherit(arena, block->worker->states);
    FOR_EACH_LANE_IN (i, launch->listeners->all)
        block->states[i].block = new_state(arena, probes[i]->block_state_size);
    for (struct warp *warp = block->warps; warp < block->warps + launch->warps_per_block; warp++) {
        warp->states = inherit(arena, block->states);
        FOR_EACH_LANE_IN (i, launch->listeners->all)
            warp->states[i].warp = new_state(arena, probes[i]->warp_state_size);
    }
}

void probes_move_block(struct block *block)
{
    for (size_t i = 0; i < PROBE_COUNT; i++) {
        block->states[i].worker = block->worker->states[i].worker;
        for (size_t index = 0; index < block->launch->warps_per_block; index++)
            block->warps[index].states[i].worker = block->states[i].worker;
    }
}
