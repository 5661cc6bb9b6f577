/* Proves that shared accesses in the same zones still cannot race: since the last barrier, each
 * word has been touched by one thread, or else only read. */

#include <string.h>

#include "emulator/checks/races/races.h"
#include "emulator/engine/execute/lanes.h"

/* A word's owner is a thread, these flags, and above them the phase in which they hold. */
enum {
    HAS_SEVERAL = MAX_WARPS * WARP_SIZE,
    IS_WRITTEN = 2 * HAS_SEVERAL,
    ONE_PHASE = 2 * IS_WRITTEN,
    WORD_BYTES = 4,
};

/* Adds IS_WRITTEN to `conflicts` if the two may race. */
static INLINED uint32_t joined(uint32_t old, uint32_t claim, uint32_t *conflicts)
{
    uint32_t is_current = -(uint32_t)((old ^ claim) < ONE_PHASE);
    uint32_t is_other = is_current & -(uint32_t)((old ^ claim) % IS_WRITTEN != 0);
    *conflicts |= is_other & (old | claim);
    return claim | (is_current & old & IS_WRITTEN) | (is_other & HAS_SEVERAL);
}

/* `owners` is where lane 0's word would be. */
VECTORISED static uint32_t claim_consecutive(uint32_t *owners, uint32_t claim, uint32_t lanes)
{
    uint32_t conflicts = 0;
    ACROSS_LANES
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t conflict = 0, owner = joined(owners[lane], claim + lane, &conflict);
        owners[lane] = pick_32(lanes, lane, owner, owners[lane]);
        conflicts |= pick_32(lanes, lane, conflict, 0);
    }
    return conflicts;
}

static size_t table_bytes(const struct launch *launch)
{
    return launch->shared_bytes + (size_t)2 * WARP_SIZE * WORD_BYTES;
}

bool owners_claim(struct owners *owners, struct warp *warp, const struct pattern *pattern,
                  uint32_t base, bool writes)
{
    if (!owners->words)
        owners->words = arena_allocate(&warp->worker->arena, table_bytes(warp->launch));
    uint32_t *words = owners->words + WARP_SIZE, conflicts = 0;
    uint32_t claim =
        (owners->phase + 1) * ONE_PHASE + writes * IS_WRITTEN + warp->index * WARP_SIZE;
    owners->is_used = true;
    unsigned first = first_lane(pattern->lanes);
    if (pattern->bytes == WORD_BYTES && pattern->run_starts == 1U << first)
        return !(claim_consecutive(words + base / WORD_BYTES - first, claim, pattern->lanes) &
                 IS_WRITTEN);
    for (uint32_t end = base + pattern->bytes; base < end; base += WORD_BYTES) {
        FOR_EACH_LANE_IN (lane, pattern->lanes) {
            uint32_t *word = &words[(base + pattern->low_distances[lane]) / WORD_BYTES];
            *word = *word / ONE_PHASE == claim / ONE_PHASE ? joined(*word, claim + lane, &conflicts)
                                                           : claim + lane;
        }
    }
    return !(conflicts & IS_WRITTEN);
}

void owners_forget(struct owners *owners, const struct launch *launch)
{
    owners->phase += owners->is_used;
    owners->is_used = false;
    if (owners->phase == UINT32_MAX / ONE_PHASE) {
        memset(owners->words, 0, table_bytes(launch));
        owners->phase = 0;
    }
}
