/* Global memory: the 32-byte sectors that each request touches. */
#include "emulator/probes/probe.h"
#include "emulator/probes/tally.h"

static uint32_t distinct_sectors(const struct access *access, uint32_t lanes)
{
    uint64_t seen[WARP_SIZE], highest = 0;
    uint32_t count = 0;
    FOR_EACH_LANE_IN (lane, lanes) {
        uint64_t sector = access_address(access, lane) / SECTOR_BYTES;
        uint32_t i = sector > highest ? 0 : count;
        while (i > 0 && seen[i - 1] != sector)
            i--;
        if (i == 0)
            seen[count++] = sector;
        highest = sector > highest ? sector : highest;
    }
    return count;
}

/* Lanes on one address take turns at an atomic, and each turn counts its sectors again. */
static uint32_t atomic_sectors(const struct access *access)
{
    uint32_t count = 0;
    for (uint32_t waiting = access->lanes; waiting;) {
        uint32_t turn = 0;
        FOR_EACH_LANE_IN (lane, waiting) {
            bool is_first = true;
            FOR_EACH_LANE_IN (earlier, turn)
                is_first &= access_address(access, earlier) != access_address(access, lane);
            turn |= (uint32_t)is_first << lane;
        }
        count += distinct_sectors(access, turn);
        waiting &= ~turn;
    }
    return count;
}

static struct cost measure(const struct access *access)
{
    uint32_t actual = access->site->kind == SITE_ATOMIC ? atomic_sectors(access)
                                                        : distinct_sectors(access, access->lanes);
    uint32_t bytes = count_lanes(access->lanes) * access->site->bytes;
    uint32_t ideal = (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
    return (struct cost){actual, ideal < actual ? ideal : actual};
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    (void)states;
    if (access->space != PTX_GLOBAL || access->site->merged_bytes == 0)
        return;
    struct cost cost = count_request(warp, access, SECTOR_BYTES, measure);
    if (cost.actual > cost.ideal && access->site->kind != SITE_ATOMIC)
        count_reuse(warp, access, cost);
}

const struct probe sector_probe = {.on_access = on_access};
