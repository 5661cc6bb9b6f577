/* Finds the excess sectors whose other bytes the same warp uses just before or after, as it does
 * when it reads each field of a record. The cache then hides most of the cost. */
#include "emulator/probes/tally.h"

enum {
    NEIGHBOURHOOD = 16, /* wasteful requests */
    TABLE_SIZE = 1024,  /* twice what that many can touch */
    SEARCH_LENGTH = 16,
    /* It looks at the first blocks of a grid, and then at one in so many. */
    FIRST_BLOCKS = 32,
    SAMPLING_PERIOD = 32,
};

struct touch {
    uint64_t key; /* the sector, and whether it was read or written */
    uint64_t request;
    struct site_counts *owed; /* the first to touch it, until that is credited */
    uint32_t share;
    uint32_t bytes; /* a mask */
};

/* Of one warp at a time: a warp runs for many instructions before the next has its turn. */
struct recent_sectors {
    const struct warp *warp;
    uint64_t block;
    uint64_t request;
    struct touch touches[TABLE_SIZE];
};

static bool is_recent(const struct recent_sectors *recent, const struct touch *touch)
{
    return recent->request - touch->request < NEIGHBOURHOOD;
}

/* The sector's entry, or else one to replace. */
static struct touch *find_touch(struct recent_sectors *recent, uint64_t key)
{
    size_t start = (key * 0x9e3779b97f4a7c15U) >> 32;
    struct touch *touch = NULL;
    for (size_t i = 0; i < SEARCH_LENGTH; i++) {
        touch = &recent->touches[(start + i) % TABLE_SIZE];
        if (touch->key == key || !is_recent(recent, touch))
            break;
    }
    return touch;
}

static void note_touch(struct recent_sectors *recent, struct touch added)
{
    struct touch *touch = find_touch(recent, added.key);
    if (touch->key != added.key || !is_recent(recent, touch)) {
        *touch = added;
        return;
    }
    if (touch->request != added.request && added.bytes & ~touch->bytes) {
        added.owed->reused += added.share;
        if (touch->owed)
            touch->owed->reused += touch->share;
        touch->owed = NULL;
        touch->request = added.request;
    }
    touch->bytes |= added.bytes;
}

void count_reuse(struct warp *warp, const struct access *access, struct cost cost)
{
    uint64_t block = warp->block->number;
    if (block >= FIRST_BLOCKS && mix(0, block) % SAMPLING_PERIOD != 0)
        return;
    struct worker_tally *tally = warp->worker->tally;
    if (!tally->recent_sectors)
        tally->recent_sectors = arena_allocate(&warp->worker->arena, sizeof *tally->recent_sectors);
    struct recent_sectors *recent = tally->recent_sectors;
    recent->request += recent->warp == warp && recent->block == block ? 1 : NEIGHBOURHOOD;
    recent->warp = warp;
    recent->block = block;

    struct touch touch = {.request = recent->request,
                          .owed = &tally_of(warp, access->site, PTX_GLOBAL)->counts,
                          .share = (cost.actual - cost.ideal) * REUSE_UNIT / cost.actual};
    touch.owed->sampled_excess += cost.actual - cost.ideal;
    uint32_t lane_bytes = (1ULL << access->site->bytes) - 1;
    FOR_EACH_LANE_IN (lane, access->lanes) {
        uint64_t address = access_address(access, lane);
        uint64_t key = address / SECTOR_BYTES * 2 + (access->site->kind == SITE_STORE);
        if (key != touch.key && touch.bytes) {
            note_touch(recent, touch);
            touch.bytes = 0;
        }
        touch.key = key;
        touch.bytes |= lane_bytes << address % SECTOR_BYTES;
    }
    note_touch(recent, touch);
}
