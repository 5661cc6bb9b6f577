/* Which bytes of global memory a launch reads, writes or shares.
 *
 * It also notes the flags that the launch publishes and observes. Whatever a block touches before
 * it has observed one cannot have been handed over by another kernel. */
#include "emulator/checks/footprints/footprint.h"

#include <stdlib.h>

#include "emulator/checks/footprints/dependency.h"
#include "emulator/checks/footprints/touched_bytes.h"
#include "emulator/engine/analysis/dataflow.h"
#include "emulator/engine/execute/probe.h"

/* Added to a use, once the block has observed a flag. */
#define AFTER_OBSERVING 8

struct gathered {
    struct touched_bytes touched;
    uint64_t flags;
};

struct footprint_block {
    uint64_t use_offset; /* 0 or AFTER_OBSERVING */
    bool has_fenced, has_unpublished_write;
    uint32_t fenced_for_host; /* a mask of warps */
};

struct footprint_worker {
    struct byte_marker marker;
    uint64_t flags;
};

static uint64_t flags_of(struct ordering ordering)
{
    bool only_counts = ordering.semantics == SEMANTICS_RELAXED && ordering.scope != SCOPE_SYSTEM;
    return only_counts ? 0 : TRACE_FOOTPRINT_SIGNALS;
}

static void mark_lanes(struct warp *warp, struct footprint_worker *state,
                       const struct access *access, uint64_t use)
{
    touched_mark(warp->worker, &state->marker, access, use);
}

static __attribute__((noinline)) void follow_strong_access(struct warp *warp,
                                                           const struct probe_states *states,
                                                           const struct access *access)
{
    struct footprint_worker *state = states->worker;
    struct footprint_block *block = states->block;
    const struct probe_site *site = access->site;
    uint64_t flags = flags_of(site->ordering);
    state->flags |= flags;
    if (site->kind != SITE_LOAD && (flags || block->has_fenced)) {
        mark_lanes(warp, state, access, TRACE_USE_PUBLISHES);
        block->has_unpublished_write = false;
    }
    if (site_observes(site)) {
        mark_lanes(warp, state, access, TRACE_USE_OBSERVES);
        block->use_offset = AFTER_OBSERVING;
    }
}

/* Many programs set a flag for the host with one thread's plain store, after a system-wide fence.
 */
static void follow_plain_write(struct warp *warp, const struct probe_states *states,
                               const struct access *access)
{
    struct footprint_block *block = states->block;
    bool is_flag = block->fenced_for_host && block->fenced_for_host >> warp->index & 1 &&
                   !(access->lanes & (access->lanes - 1));
    block->has_unpublished_write = !is_flag;
    if (is_flag)
        mark_lanes(warp, states->worker, access, TRACE_USE_PUBLISHES);
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    const struct probe_site *site = access->site;
    uint64_t use = site->kind == SITE_LOAD ? TRACE_USE_READ : TRACE_USE_WRITE;
    if (site->ordering.semantics != SEMANTICS_WEAK) {
        use = TRACE_USE_ATOMIC;
        follow_strong_access(warp, states, access);
    } else if (use == TRACE_USE_WRITE) {
        follow_plain_write(warp, states, access);
    }
    mark_lanes(warp, states->worker, access,
               use + ((const struct footprint_block *)states->block)->use_offset);
}

static void on_fence(struct warp *warp, const struct probe_states *states,
                     const struct instruction *instruction, struct ordering ordering)
{
    (void)instruction;
    struct footprint_worker *state = states->worker;
    struct footprint_block *block = states->block;
    if (ordering.scope >= SCOPE_DEVICE) {
        state->flags |= TRACE_FOOTPRINT_SIGNALS;
        block->has_fenced = true;
    }
    if (ordering.scope == SCOPE_SYSTEM) {
        state->flags |= TRACE_FOOTPRINT_SIGNALS_HOST;
        block->fenced_for_host |= 1U << warp->index;
    }
}

static void on_block_start(struct block *block, const struct probe_states *states)
{
    (void)block;
    *(struct footprint_block *)states->block = (struct footprint_block){0};
}

static void on_block_end(struct block *block, const struct probe_states *states)
{
    (void)block;
    struct footprint_worker *state = states->worker;
    if (((const struct footprint_block *)states->block)->has_unpublished_write)
        state->flags |= TRACE_FOOTPRINT_WRITES_UNPUBLISHED;
}

static bool wants_access(const struct probe_site *site, enum ptx_space space)
{
    (void)site;
    return space == PTX_GLOBAL || space == PTX_CONST;
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    (void)states;
    return launch->request->footprint != NULL;
}

static void on_worker_end(struct worker *worker, const struct probe_states *states)
{
    (void)worker;
    struct footprint_worker *own = states->worker;
    struct gathered *all = states->launch;
    all->flags |= own->flags;
    touched_add(&all->touched, &own->marker.touched);
}

static void add_signal_ranges(struct footprint *footprint, const struct gathered *all,
                              struct listed_chunk *entries)
{
    bool observes = false;
    for (const struct chunk *chunk = all->touched.chunks; chunk; chunk = chunk->next)
        observes |= chunk->key >> USE_SHIFT == TRACE_USE_OBSERVES;
    size_t count = 0, plain_count = footprint->count;
    for (const struct chunk *chunk = all->touched.chunks; chunk; chunk = chunk->next) {
        uint64_t use = chunk->key >> USE_SHIFT;
        if (is_signal(use) || (observes && use < AFTER_OBSERVING))
            entries[count++] = (struct listed_chunk){chunk->key, chunk};
    }
    touched_add_ranges(footprint, entries, count);
    footprint->signal_count = footprint->count - plain_count;
    footprint->count = plain_count;
    footprint->flags = all->flags | TRACE_FOOTPRINT_LISTS_SIGNALS;
}

/* A loop whose only access is a load that observes a flag. Under -G that load may lie in a callee,
 * among accesses to the stack, so there any loop around it counts. */
static bool has_polling_loop(const struct engine_kernel *kernel)
{
    for (size_t i = 0; i < kernel->basic_block_count; i++) {
        const struct basic_block *bb = kernel->basic_blocks[i];
        size_t polls = 0, accesses = 0;
        for (const struct instruction *at = bb->first; at < bb->end; at++) {
            accesses += at->site && at->site->kind != SITE_BRANCH;
            if (!at->site || !site_observes(at->site))
                continue;
            polls++;
            if (kernel->symbol->function.is_debug &&
                statement_leads_to(kernel->dataflow, at->site->statement, at->site->statement))
                return true;
        }
        if (bb->closes_loop && polls == 1 && accesses == 1)
            return true;
    }
    return false;
}

static void write_footprint(struct launch *launch, struct gathered *all,
                            struct footprint *footprint)
{
    touched_finish(&all->touched, &launch->arena);
    struct listed_chunk *entries =
        all->touched.chunk_count ? malloc(all->touched.chunk_count * sizeof *entries) : NULL;
    if (!entries)
        return;
    size_t count = 0;
    for (const struct chunk *chunk = all->touched.chunks; chunk; chunk = chunk->next)
        if (!is_signal(chunk->key >> USE_SHIFT))
            entries[count++] = (struct listed_chunk){
                chunk->key & ~((uint64_t)AFTER_OBSERVING << USE_SHIFT), chunk};
    touched_add_ranges(footprint, entries, count);
    if (all->flags & TRACE_FOOTPRINT_SIGNALS || launch->was_parked)
        add_signal_ranges(footprint, all, entries);
    if (footprint->signal_count && has_polling_loop(launch->kernel))
        footprint->flags |= TRACE_FOOTPRINT_POLLS;
    free(entries);
}

static void on_launch_end(struct launch *launch, const struct probe_states *states)
{
    write_footprint(launch, states->launch, launch->request->footprint);
}

/* Identical launches may differ in what they are ordered with. */
const struct probe footprint_probe = {.launch_state_size = sizeof(struct gathered),
                                      .worker_state_size = sizeof(struct footprint_worker),
                                      .block_state_size = sizeof(struct footprint_block),
                                      .never_rests = true,
                                      .wants_access = wants_access,
                                      .wants_access_at_rest = wants_access,

                                      .on_launch_begin = on_launch_begin,
                                      .on_launch_end = on_launch_end,
                                      .on_worker_end = on_worker_end,
                                      .on_block_start = on_block_start,
                                      .on_block_end = on_block_end,
                                      .on_access = on_access,
                                      .on_fence = on_fence};

static void find_triggers(struct engine_kernel *kernel, const struct probe_states *states)
{
    *(struct trigger_places *)states->kernel = trigger_places_find(kernel);
}

static bool may_trigger(struct launch *launch, const struct probe_states *states)
{
    return launch->request->dependency && ((const struct trigger_places *)states->kernel)->steps;
}

static void on_exposed_access(struct warp *warp, const struct probe_states *states,
                              const struct access *access)
{
    if (!trigger_follows(states->kernel, warp->launch->kernel, access->site))
        on_access(warp, states, access);
}

static void note_trigger(struct warp *warp, const struct probe_states *states, bool waits)
{
    (void)states;
    if (!waits)
        __atomic_store_n(&warp->launch->request->dependency->has_triggered, true, __ATOMIC_RELAXED);
}

static void write_exposed(struct launch *launch, const struct probe_states *states)
{
    write_footprint(launch, states->launch, &launch->request->dependency->exposed);
}

/* A second footprint, for kernels that have a trigger; see dependency.h. */
const struct probe exposure_probe = {.kernel_state_size = sizeof(struct trigger_places),
                                     .launch_state_size = sizeof(struct gathered),
                                     .worker_state_size = sizeof(struct footprint_worker),
                                     .block_state_size = sizeof(struct footprint_block),
                                     .never_rests = true,
                                     .wants_access = wants_access,
                                     .wants_access_at_rest = wants_access,

                                     .on_kernel_begin = find_triggers,
                                     .on_launch_begin = may_trigger,
                                     .on_launch_end = write_exposed,
                                     .on_worker_end = on_worker_end,
                                     .on_block_start = on_block_start,
                                     .on_access = on_exposed_access,
                                     .on_grid_dependency = note_trigger};
