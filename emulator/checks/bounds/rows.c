/* Lists an access that leaves its row of a shared array. PTX does not tell that from a pointer that
 * walks the array on purpose, so it is no finding. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "emulator/checks/common/gaps.h"
#include "emulator/engine/execute/lanes.h"
#include "emulator/engine/execute/probe.h"

#define NOT_SEEN INT32_MIN

/* For t[y + 1][x], every access must lie one row after the one whose start was computed. */
struct site_state {
    _Atomic int32_t rows_ahead[ROW_LEVELS];
    _Atomic bool is_listed;
};

static bool wants_access(const struct probe_site *site, enum ptx_space space)
{
    return site->rows[0].start && space == PTX_SHARED;
}

static void on_kernel_begin(struct engine_kernel *kernel, const struct probe_states *states)
{
    struct site_state *sites = *(struct site_state **)states->kernel =
        arena_allocate(&kernel->module->arena, kernel->site_count * sizeof *sites);
    for (size_t i = 0; i < kernel->site_count; i++)
        for (size_t level = 0; level < ROW_LEVELS; level++)
            sites[i].rows_ahead[level] = NOT_SEEN;
}

/* An offset of one element is rather t[y][x + 1] than t[y + 1][x - 15]. */
static bool explains_offset(const struct array_row *row, int64_t rows_ahead)
{
    int64_t column = row->offset - rows_ahead * row->pitch;
    return column >= -row->pitch / 2 && column < (rows_ahead < 0 ? row->pitch / 2 + 1 : row->pitch);
}

VECTORISED static bool stays_in_row(const struct warp *warp, const struct access *access,
                                    struct site_state *state, size_t level)
{
    const struct array_row *row = &access->site->rows[level];
    const uint32_t *starts = input(warp, row->start);
    bool is_wide = slot_bytes(warp->path->frame->function, row->start) > REGISTER_ROW_BYTES;
    int32_t rows_ahead = state->rows_ahead[level];
    if (rows_ahead == NOT_SEEN) {
        int32_t distance = (int32_t)(access->base - starts[first_lane(access->lanes) << is_wide]);
        int32_t own = distance / row->pitch - (distance % row->pitch < 0);
        if (!explains_offset(row, own))
            return false;
        if (atomic_compare_exchange_strong(&state->rows_ahead[level], &rows_ahead, own))
            rows_ahead = own;
    }
    uint32_t base = (uint32_t)access->base - (uint32_t)rows_ahead * row->pitch, pitch = row->pitch;
    const uint32_t *distances = access->pattern->low_distances;
    uint32_t leaves = 0;
    if (access->lanes == ALL_LANES && !is_wide)
        for (size_t lane = 0; lane < WARP_SIZE; lane++)
            leaves |= -(uint32_t)(base + distances[lane] - starts[lane] >= pitch);
    else
        FOR_EACH_LANE_IN (lane, access->lanes)
            leaves |= base + distances[lane] - starts[lane << is_wide] >= pitch;
    return !leaves;
}

static void list(const struct launch *launch, const struct probe_site *site)
{
    const struct ptx_place *place = site->statement->place;
    while (place && place->inlined_at)
        place = place->inlined_at;
    char what[300] = "whether an index overruns its row of a shared array";
    if (place && place->file && place->line)
        snprintf(what + strlen(what), sizeof what - strlen(what), " at %s:%u",
                 basename(place->file), place->line);
    gap_in_kernel(
        launch, what,
        "the access lands in another row, which is right only if the code walks the array flat",
        "guard the last index, or size the row for it");
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    struct site_state *state = *(struct site_state **)states->kernel + access->site->index;
    for (size_t level = 0; level < ROW_LEVELS && access->site->rows[level].start; level++)
        if (!state->is_listed && !stays_in_row(warp, access, state, level) &&
            !atomic_exchange(&state->is_listed, true))
            list(warp->launch, access->site);
}

const struct probe row_probe = {
    .kernel_state_size = sizeof(struct site_state *),
    .wants_access = wants_access,
    .on_kernel_begin = on_kernel_begin,
    .on_access = on_access,
};
