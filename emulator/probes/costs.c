/* Counts costly kinds of instruction by source position. It finds them before the first launch and
 * reads how often their stretches ran, so it costs nothing while a kernel runs. */
#include "emulator/analysis/arithmetic.h"
#include "emulator/analysis/ranges.h"
#include "emulator/probes/defects.h"
#include "emulator/probes/probe.h"
#include "emulator/probes/profiles.h"

enum {
    MOST_PARAMETERS = 32
};

/* Like statements of one place and stretch. */
struct entry {
    const struct ptx_statement *statement;
    uint32_t stretch;
    uint32_t statements;
    struct trace_site_profile profile;
};

struct kernel_state {
    struct entry *entries;
    size_t count;
    /* Pointer parameters, as masks and as values. */
    uint32_t loaded, stored;
    const struct provenance *origins[MOST_PARAMETERS];
    bool stores_elsewhere;
};

static void add_entry(struct kernel_state *state, struct arena *arena,
                      const struct ptx_statement *statement, uint32_t stretch, uint64_t kind,
                      uint64_t value)
{
    struct entry *last = state->count ? &state->entries[state->count - 1] : NULL;
    if (last && last->stretch == stretch && last->statement->place == statement->place &&
        last->profile.kind == kind && last->profile.values[0] == value) {
        last->statements++;
        return;
    }
    state->entries = arena_grow(arena, state->entries, state->count, sizeof *state->entries);
    state->entries[state->count++] =
        (struct entry){statement, stretch, 1, {.kind = kind, .values = {value}}};
}

/* By step: the stretch that runs it, plus 1. A statement with no instruction goes with the next. */
static const uint32_t *find_stretches(const struct engine_kernel *kernel, struct arena *arena)
{
    const struct dataflow *dataflow = kernel->dataflow;
    uint32_t *stretches = arena_allocate(arena, (dataflow->step_count + 1) * sizeof *stretches);
    for (size_t i = 0; i < kernel->stretch_count; i++) {
        const struct stretch *stretch = kernel->stretches[i];
        for (const struct instruction *at = stretch->first; at < stretch->end; at++) {
            const struct step *step = step_of(dataflow, at->statement);
            if (step)
                stretches[step - dataflow->steps] = stretch->index + 1;
        }
    }
    for (size_t i = dataflow->step_count; i-- > 0;)
        stretches[i] = stretches[i] ? stretches[i] : stretches[i + 1];
    return stretches;
}

/* From 1; 0 unless the site's address comes from a parameter that is one pointer. */
static uint32_t pointer_parameter(struct kernel_state *state, const struct engine_kernel *kernel,
                                  const struct site *site)
{
    const struct provenance *origin = site->step->address ? &site->step->address->origin : NULL;
    if (!origin || origin->kind != ORIGIN_ARGUMENT ||
        origin->source->symbol->variable.size != sizeof(uint64_t))
        return 0;
    uint32_t number = argument_number(kernel, origin->source);
    if (number >= MOST_PARAMETERS)
        return 0;
    state->origins[number] = origin;
    return number;
}

static void find_stores(struct kernel_state *state, const struct engine_kernel *kernel)
{
    for (size_t i = 0; i < kernel->site_count; i++) {
        const struct site *site = kernel->sites[i];
        if ((site->kind != SITE_STORE && site->kind != SITE_ATOMIC) ||
            (site->space != PTX_GLOBAL && site->space != PTX_GENERIC))
            continue;
        uint32_t number = pointer_parameter(state, kernel, site);
        state->stored |= number ? 1U << number : 0;
        state->stores_elsewhere |= !number;
    }
}

static void add_site(struct kernel_state *state, struct engine_kernel *kernel,
                     const struct site *site, uint32_t stretch)
{
    struct arena *arena = &kernel->module->arena;
    if (site->space == PTX_LOCAL && site->merged_bytes)
        add_entry(state, arena, site->statement, stretch,
                  site->kind == SITE_LOAD ? TRACE_PROFILE_LOCAL_LOAD : TRACE_PROFILE_LOCAL_STORE,
                  0);
    if (site->kind != SITE_LOAD || site->space != PTX_GLOBAL || site->is_read_only ||
        site->is_ordered || state->stores_elsewhere)
        return;
    uint32_t number = pointer_parameter(state, kernel, site);
    if (!number || state->stored >> number & 1)
        return;
    state->loaded |= 1U << number;
    add_entry(state, arena, site->statement, stretch, TRACE_PROFILE_PLAIN_LOAD, number);
}

static void on_kernel_begin(struct engine_kernel *kernel, const struct probe_states *states)
{
    struct kernel_state *state = states->kernel;
    struct arena *arena = &kernel->module->arena;
    const struct dataflow *dataflow = dataflow_of(kernel);
    const uint32_t *stretches = find_stretches(kernel, arena);
    uint8_t *sources = arena_allocate(arena, dataflow->value_count);
    for (size_t i = 0; i < dataflow->step_count; i++) {
        const struct step *step = &dataflow->steps[i];
        bool is_double;
        enum trace_profile_kind function = math_function_of(step->statement, &is_double);
        if (stretches[i] && function)
            add_entry(state, arena, step->statement, stretches[i] - 1, function, is_double);
        if (stretches[i] && is_fp64_arithmetic(step->statement))
            add_entry(state, arena, step->statement, stretches[i] - 1, TRACE_PROFILE_FP64, 0);
        if (stretches[i] && ends_round_trip(step, sources))
            add_entry(state, arena, step->statement, stretches[i] - 1, TRACE_PROFILE_ROUND_TRIP, 0);
    }
    find_stores(state, kernel);
    for (size_t i = 0; i < kernel->site_count; i++) {
        const struct site *site = kernel->sites[i];
        uint32_t stretch = stretches[site->step - dataflow->steps];
        if (stretch)
            add_site(state, kernel, site, stretch - 1);
    }
}

/* The loaded parameters that point into an allocation which is also stored to. */
static uint32_t aliased_parameters(const struct launch *launch, const struct kernel_state *state)
{
    struct object objects[MOST_PARAMETERS];
    uint32_t aliased = 0;
    FOR_EACH_LANE_IN (number, state->loaded ? state->loaded | state->stored : 0)
        object_of_origin(launch, state->origins[number], &objects[number]);
    FOR_EACH_LANE_IN (loaded, state->loaded)
        FOR_EACH_LANE_IN (stored, state->stored)
            aliased |= (uint32_t)(objects[loaded].start == objects[stored].start) << loaded;
    return aliased;
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    struct kernel_state *state = states->kernel;
    uint32_t aliased = aliased_parameters(launch, state);
    for (size_t i = 0; aliased && i < state->count; i++) {
        struct trace_site_profile *profile = &state->entries[i].profile;
        if (profile->kind == TRACE_PROFILE_PLAIN_LOAD)
            profile->values[1] += aliased >> profile->values[0] & 1;
    }
    return state->count > 0;
}

static void on_worker_end(struct worker *worker, const struct probe_states *states)
{
    struct kernel_state *state = states->kernel;
    for (struct entry *entry = state->entries; entry < state->entries + state->count; entry++) {
        const struct stretch_counts *counts = &worker->stretch_counts[entry->stretch];
        entry->profile.requests += counts->runs * entry->statements;
        entry->profile.threads += counts->threads * entry->statements;
    }
}

static void on_kernel_write(struct engine_kernel *kernel, const struct probe_states *states,
                            const struct recorder *recorder)
{
    struct kernel_state *state = states->kernel;
    for (size_t i = 0; i < state->count; i++)
        profile_write(&state->entries[i].profile, kernel, state->entries[i].statement, recorder);
}

const struct probe cost_probe = {
    .kernel_state_size = sizeof(struct kernel_state),
    .on_kernel_begin = on_kernel_begin,
    .on_kernel_write = on_kernel_write,
    .on_launch_begin = on_launch_begin,
    .on_worker_end = on_worker_end,
};
