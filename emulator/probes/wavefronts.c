/* Shared memory: the passes through the 32 banks that each request needs. */
#include "emulator/probes/probe.h"
#include "emulator/probes/tally.h"

enum {
    BANKS = 32,
    WORD_BYTES = 4,
};

/* Whether every active lane shares its address with lane ^ distance, or that lane is inactive. */
static bool is_paired(const struct access *access, unsigned distance)
{
    FOR_EACH_LANE_IN (lane, access->lanes)
        if (access->lanes >> (lane ^ distance) & 1 &&
            access_address(access, lane) != access_address(access, lane ^ distance))
            return false;
    return true;
}

/* A request is served in phases of 128 bytes' worth of lanes; twice as many lanes for a load whose
 * lanes come in pairs. */
static unsigned lanes_per_phase(const struct access *access, unsigned element_bytes)
{
    unsigned lanes = BANKS * WORD_BYTES / element_bytes;
    if (lanes < WARP_SIZE && access->site->kind == SITE_LOAD &&
        (is_paired(access, 1) || is_paired(access, 2)))
        lanes *= 2;
    return lanes;
}

/* The most distinct elements in one bank. Being aligned, two elements share all banks or none. */
static uint32_t deepest_bank(const struct access *access, uint32_t lanes, unsigned element_bytes)
{
    uint32_t elements[BANKS][WARP_SIZE], depths[BANKS] = {0}, deepest = 0;
    unsigned shift = __builtin_ctz(element_bytes), groups = BANKS * WORD_BYTES / element_bytes;
    FOR_EACH_LANE_IN (lane, lanes) {
        uint32_t element = access_address(access, lane) >> shift, bank = element & (groups - 1),
                 i = 0;
        while (i < depths[bank] && elements[bank][i] != element)
            i++;
        if (i == depths[bank])
            elements[bank][depths[bank]++] = element;
        deepest = depths[bank] > deepest ? depths[bank] : deepest;
    }
    return deepest;
}

static unsigned element_bytes_of(const struct site *site)
{
    return site->merged_bytes < WORD_BYTES ? WORD_BYTES : site->merged_bytes;
}

/* A merged access is aligned, so dividing the address of any part of it gives its element. */
static struct cost measure(const struct access *access)
{
    unsigned element_bytes = element_bytes_of(access->site);
    unsigned width = lanes_per_phase(access, element_bytes);
    struct cost cost = {0};
    for (unsigned first = 0; first < WARP_SIZE; first += width) {
        uint32_t lanes = access->lanes & ALL_LANES >> (WARP_SIZE - width) << first;
        cost.actual += deepest_bank(access, lanes, element_bytes);
        cost.ideal += lanes != 0;
    }
    return cost;
}

static bool hears(const struct site *site, enum ptx_space space, bool is_resting)
{
    (void)is_resting;
    return space == PTX_SHARED && site->merged_bytes != 0;
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    (void)states;
    count_request(warp, access, element_bytes_of(access->site), measure);
}

const struct probe wavefront_probe = {.hears = hears, .on_access = on_access};
