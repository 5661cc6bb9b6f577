/* An index has wrapped if the address is lower than exact arithmetic allows. Accesses are watched
 * only in a launch whose last thread would wrap. */
#include "emulator/probes/indices.h"

#include <math.h>
#include <stdlib.h>

#include "emulator/analysis/ranges.h"
#include "trace/kernel_defects.h"

struct kernel_state {
    bool has_narrow_index;
    bool is_noted;
};

struct worker_state {
    struct range *ranges;
    bool has_found_wrap;
};

static const struct definition *widening_of(const struct site *site)
{
    bool is_global = site->space == PTX_GLOBAL || site->space == PTX_GENERIC;
    return is_global && site->step->address ? site->step->address->widening : NULL;
}

static const struct value *index_in(const struct definition *widening)
{
    size_t i = 0;
    while (!widening->in[i]->product)
        i++;
    return widening->in[i];
}

static double largest_of_type(const struct definition *widening)
{
    return ptx_is_signed(widening->source_type) ? INT32_MAX : UINT32_MAX;
}

/* The sum or product that first leaves the type's range; in a loop, the one that makes it grow. */
static const struct definition *overflowing(const struct value *value, const struct range *ranges,
                                            double largest)
{
    const struct definition *found = value->product;
    for (size_t steps = 0; value && value->definition && steps < WARP_SIZE; steps++) {
        const struct definition *definition = value->definition;
        bool is_in_loop = value->definition_count > 1;
        found = definition->operation == OPERATION_COPY ? found : definition;
        value = NULL;
        for (size_t i = 0; i < MAX_SOURCES && definition->in[i]; i++)
            if (found != definition ||
                (!is_in_loop && ranges[definition->in[i]->index].low > largest))
                value = definition->in[i];
    }
    return found;
}

static void describe_index(struct defect *defect, const struct launch *launch,
                           const struct definition *widening, const struct definition *cause,
                           const struct range *ranges)
{
    struct range index = ranges[index_in(widening)->index];
    defect->other = defect->at;
    if (statement_has_line(cause->statement) && cause->out->function == widening->out->function)
        defect->at = (struct party){cause->statement, defect->at.block, defect->at.thread, 0, 0};
    defect->values[0] = ptx_is_signed(widening->source_type);
    defect->values[1] = index.low > 0 ? (uint64_t)index.low : 0;
    defect->values[2] = index.high == INFINITY && launch->kernel->dataflow->grid_size_axes;
}

static bool has_wrapped(const struct site *site, const struct range *ranges, uint64_t address)
{
    return address_range(ranges, site->step).low > (double)(int64_t)address;
}

/* A signed wrap is undefined, so the compiler may step the address in 64 bits and keep 32 only for
 * the loop's test. The loop then runs on, far past the end. NULL if that is not what happened. */
static const struct value *runaway_counter(const struct dataflow *dataflow, const struct site *site,
                                           const struct range *ranges, uint64_t address)
{
    const struct value *index = index_in(widening_of(site));
    double travelled = ((double)address - address_range(ranges, site->step).low) / site->bytes;
    if (!isfinite(travelled) || ranges[index->index].low + travelled <= INT32_MAX)
        return NULL;
    for (size_t i = 0; i < dataflow->value_count; i++) {
        const struct value *value = dataflow->values[i];
        if (value->product == index->product && value->definition_count > 1 &&
            ranges[i].high == INFINITY && ptx_is_signed(widening_of(site)->source_type))
            return value;
    }
    return NULL;
}

static void describe_wrap(struct defect *defect, const struct warp *warp, const struct site *site,
                          const struct range *ranges, const struct value *index)
{
    const struct definition *widening = widening_of(site);
    defect->kind = TRACE_DEFECT_WRAPPED_INDEX;
    describe_index(defect, warp->launch, widening,
                   overflowing(index, ranges, largest_of_type(widening)), ranges);
}

void blame_wrapped_index(const struct warp *warp, const struct site *site, unsigned lane,
                         struct defect *defect)
{
    if (defect->space != TRACE_SPACE_GLOBAL || !widening_of(site))
        return;
    struct range *ranges = malloc(warp->launch->kernel->dataflow->value_count * sizeof *ranges);
    if (!ranges)
        return;
    ranges_evaluate(ranges, warp->launch, coordinates_of(warp, lane));
    const struct value *index =
        has_wrapped(site, ranges, defect->address)
            ? index_in(widening_of(site))
            : runaway_counter(warp->launch->kernel->dataflow, site, ranges, defect->address);
    if (index)
        describe_wrap(defect, warp, site, ranges, index);
    free(ranges);
}

static bool hears(const struct site *site, enum ptx_space space, bool is_resting)
{
    (void)is_resting;
    return space == PTX_GLOBAL && widening_of(site);
}

static void on_kernel_begin(struct engine_kernel *kernel, const struct probe_states *states)
{
    struct kernel_state *state = states->kernel;
    dataflow_of(kernel);
    for (size_t i = 0; i < kernel->site_count; i++)
        state->has_narrow_index |= widening_of(kernel->sites[i]) != NULL;
}

/* The site whose index uses most of its type's range, and how much. */
static const struct site *fullest_site(const struct engine_kernel *kernel,
                                       const struct range *ranges, double *fill)
{
    const struct site *fullest = NULL;
    for (size_t i = 0; i < kernel->site_count; i++) {
        const struct definition *widening = widening_of(kernel->sites[i]);
        double own =
            widening ? ranges[index_in(widening)->index].low / largest_of_type(widening) : 0;
        if (widening && (!fullest || own > *fill)) {
            fullest = kernel->sites[i];
            *fill = own;
        }
    }
    return fullest;
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    struct kernel_state *state = states->kernel;
    if (!state->has_narrow_index)
        return false;
    const uint32_t *grid = launch->request->grid, *block = launch->request->block;
    const struct range *ranges =
        ranges_of(launch, (struct coordinates){{block[0] - 1, block[1] - 1, block[2] - 1},
                                               {grid[0] - 1, grid[1] - 1, grid[2] - 1}});
    double fill = 0;
    const struct site *site = fullest_site(launch->kernel, ranges, &fill);
    if (!state->is_noted) {
        const struct definition *widening = widening_of(site);
        struct defect defect = {.kind = TRACE_DEFECT_NARROW_INDEX, .at.statement = site->statement};
        describe_index(&defect, launch, widening, index_in(widening)->product, ranges);
        defect_note(launch, &defect);
    }
    state->is_noted = true;
    return fill > 1;
}

/* The wrong address is a valid one, so it counts only if the right one is in the
 * same allocation. */
static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    struct worker_state *state = states->worker;
    if (state->has_found_wrap)
        return;
    if (!state->ranges)
        state->ranges =
            arena_allocate(&warp->worker->arena,
                           warp->launch->kernel->dataflow->value_count * sizeof(struct range));
    unsigned lane = WARP_SIZE - 1 - __builtin_clz(access->lanes);
    uint64_t address = access_address(access, lane);
    ranges_evaluate(state->ranges, warp->launch, coordinates_of(warp, lane));
    if (!has_wrapped(access->site, state->ranges, address) ||
        address_range(state->ranges, access->site->step).low >=
            (double)(access->span->start + access->span->size))
        return;
    struct defect defect = {.at = party_accessing(warp, lane, access->site),
                            .frame = warp->path->frame,
                            .space = TRACE_SPACE_GLOBAL,
                            .address = address};
    describe_wrap(&defect, warp, access->site, state->ranges, index_in(widening_of(access->site)));
    defect_note(warp->launch, &defect);
    state->has_found_wrap = true;
}

const struct probe index_probe = {
    .kernel_state_size = sizeof(struct kernel_state),
    .worker_state_size = sizeof(struct worker_state),
    .hears = hears,
    .on_kernel_begin = on_kernel_begin,
    .on_launch_begin = on_launch_begin,
    .on_access = on_access,
};
