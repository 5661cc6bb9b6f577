#include "emulator/probes/tally.h"

#include <string.h>

#include "emulator/probes/places.h"
#include "emulator/probes/probe.h"

/* The metrics up to here are the ones that the CPU device counts. */
#define COUNTED_METRICS ((1ULL << (TRACE_FP64_THREAD_INSTRUCTIONS + 1)) - 1)

static struct site_tally *new_site_tally(struct arena *arena, const struct site *site,
                                         enum trace_site_kind kind)
{
    struct site_tally *tally = arena_allocate(arena, sizeof *tally);
    tally->counts = (struct trace_site_counts){.instruction = site->statement->number,
                                               .source = TRACE_SOURCE_EMULATOR,
                                               .kind = kind,
                                               .lane_bytes = site->merged_bytes};
    return tally;
}

static struct tally *new_tally(struct engine_kernel *kernel)
{
    static const enum trace_site_kind kinds[][2] = {
        [SITE_LOAD] = {TRACE_SITE_GLOBAL_LOAD, TRACE_SITE_SHARED_LOAD},
        [SITE_STORE] = {TRACE_SITE_GLOBAL_STORE, TRACE_SITE_SHARED_STORE},
        [SITE_ATOMIC] = {TRACE_SITE_GLOBAL_ATOMIC, TRACE_SITE_SHARED_ATOMIC},
        [SITE_BRANCH] = {TRACE_SITE_BRANCH},
    };
    struct arena *arena = &kernel->module->arena;
    struct tally *tally = arena_allocate(arena, sizeof *tally);
    tally->kernel = kernel;
    tally->sites = arena_allocate(arena, 2 * kernel->site_count * sizeof(void *));
    tally->recent_sectors = arena_allocate(arena, recent_sectors_size());
    for (size_t i = 0; i < kernel->site_count; i++) {
        const struct site *site = kernel->sites[i];
        bool is_generic = site->space == PTX_GENERIC && site->kind != SITE_BRANCH;
        if (site->space == PTX_GLOBAL || site->space == PTX_GENERIC)
            tally->sites[2 * i] = new_site_tally(arena, site, kinds[site->kind][0]);
        if (site->space == PTX_SHARED || is_generic)
            tally->sites[2 * i + 1] = new_site_tally(arena, site, kinds[site->kind][1]);
    }
    return tally;
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    (void)states;
    struct engine_kernel *kernel = launch->kernel;
    const struct engine_launch *request = launch->request;
    struct arena *arena = &kernel->module->arena;
    if (!kernel->tally)
        kernel->tally = new_tally(kernel);
    struct trace_kernel_counts shape = {
        .stack = request->stack, .source = TRACE_SOURCE_EMULATOR, .measured = COUNTED_METRICS};
    for (size_t axis = 0; axis < 3; axis++) {
        shape.grid[axis] = request->grid[axis];
        shape.block[axis] = request->block[axis];
    }
    struct map_entry *entry = arena_entry(arena, &kernel->tally->shapes, &shape,
                                          offsetof(struct trace_kernel_counts, measured));
    if (!entry->pointer)
        entry->pointer = memcpy(arena_allocate(arena, sizeof shape), &shape, sizeof shape);
    kernel->tally->launch = entry->pointer;
    return true;
}

static void on_launch_end(struct launch *launch, const struct probe_states *states)
{
    (void)states;
    launch->kernel->tally->launch->launches++;
    launch->kernel->tally->launches++;
}

static void write_site(struct site_tally *tally, const struct site *site, uint64_t kernel,
                       const struct recorder *recorder)
{
    struct trace_site_counts *counts = &tally->counts;
    counts->kernel = kernel;
    counts->place = place_write(site->statement->place, recorder);
    counts->reused = (uint64_t)(tally->reused + 0.5);
    if (counts->reused > counts->actual - counts->ideal)
        counts->reused = counts->actual - counts->ideal;
    recorder->write(TRACE_SITE_COUNTS, counts, sizeof *counts, NULL, 0);
    tally->reused = 0;
    counts->requests = counts->threads = counts->actual = counts->ideal = 0;
    counts->divergent = counts->idle_lanes = 0;
}

static void on_kernel_write(struct engine_kernel *kernel, const struct probe_states *states,
                            const struct recorder *recorder)
{
    (void)states;
    struct tally *tally = kernel->tally;
    if (!tally)
        return;
    uint64_t name = 0;
    for (struct map_entry *entry = map_next(&tally->shapes, NULL); entry;
         entry = map_next(&tally->shapes, entry)) {
        struct trace_kernel_counts *counts = entry->pointer;
        if (!counts || counts->launches == 0)
            continue;
        counts->kernel = name = name ? name : recorder->text(kernel->symbol->name);
        recorder->write(TRACE_KERNEL_COUNTS, counts, sizeof *counts, NULL, 0);
        counts->launches = 0;
        memset(counts->metrics, 0, sizeof counts->metrics);
    }
    for (size_t i = 0; i < 2 * kernel->site_count; i++)
        if (tally->sites[i] && tally->sites[i]->counts.requests > 0)
            write_site(tally->sites[i], kernel->sites[i / 2], name, recorder);
}

static void on_kernel_free(struct engine_kernel *kernel, const struct probe_states *states)
{
    (void)states;
    if (kernel->tally)
        map_clear(&kernel->tally->shapes, NULL);
}

const struct probe tally_probe = {.on_kernel_write = on_kernel_write,
                                  .on_kernel_free = on_kernel_free,
                                  .on_launch_begin = on_launch_begin,
                                  .on_launch_end = on_launch_end};
